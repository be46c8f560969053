package v1

import (
	"time"

	"example.com/zoo/apis/shared"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// +genclient
// +genclient:method=GetScale,verb=get,subresource=scale,result=k8s.io/api/autoscaling/v1.Scale
// +genclient:method=UpdateScale,verb=update,subresource=scale,input=k8s.io/api/autoscaling/v1.Scale,result=k8s.io/api/autoscaling/v1.Scale

// A wolf lives in the zoo.
type Wolf struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	Spec              WolfSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// +optional
	Status WolfStatus `json:"status,omitzero" protobuf:"bytes,3,opt,name=status"`
}

type WolfList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	Items           []Wolf `json:"items" protobuf:"bytes,2,rep,name=items"`
}

// +enum
type Diet string

const (
	Meat Diet = "Meat"
	Fish Diet = "Fish"
)

type WolfSpec struct {
	// +required
	Diet      Diet              `json:"diet,omitempty" protobuf:"bytes,1,opt,name=diet,casttype=Diet"`
	Home      *shared.Place     `json:"home,omitempty" protobuf:"bytes,2,opt,name=home"`
	Keeper    types.UID         `json:"keeper,omitempty" protobuf:"bytes,3,opt,name=keeper,casttype=k8s.io/apimachinery/pkg/types.UID"`
	Protocol  corev1.Protocol   `json:"protocol,omitempty" protobuf:"bytes,4,opt,name=protocol,casttype=k8s.io/api/core/v1.Protocol"`
	Container *corev1.Container `json:"container,omitempty" protobuf:"bytes,5,opt,name=container"`
	Pack      []*WolfSpec       `json:"pack,omitempty" protobuf:"bytes,6,rep,name=pack"`
	Seen      *metav1.MicroTime `json:"seen,omitempty" protobuf:"bytes,7,opt,name=seen"`
	Numbers   *Numbers          `json:"numbers,omitempty" protobuf:"bytes,8,opt,name=numbers"`
	Maps      *Maps             `json:"maps,omitempty" protobuf:"bytes,9,opt,name=maps"`
	Named     *Named            `json:"named,omitempty" protobuf:"bytes,10,opt,name=named"`
	Inlined   *Inlined          `json:"inlined,omitempty" protobuf:"bytes,11,opt,name=inlined"`
	Zeros     *Zeros            `json:"zeros,omitempty" protobuf:"bytes,12,opt,name=zeros"`
	Embedded  *Embedded         `json:"embedded,omitempty" protobuf:"bytes,13,opt,name=embedded"`
}

type WolfStatus struct {
	Asleep bool `json:"asleep" protobuf:"varint,1,opt,name=asleep"`
}

type Meal struct {
	Food  string `json:"food,omitempty" protobuf:"bytes,1,opt,name=food"`
	Grams *int32 `json:"grams,omitempty" protobuf:"varint,2,opt,name=grams"`
}

type Numbers struct {
	Small  uint32        `json:"small" protobuf:"varint,4,opt,name=small"`
	Large  uint64        `json:"large,omitempty" protobuf:"varint,5,opt,name=large"`
	Plain  int           `json:"plain,omitempty" protobuf:"varint,3,opt,name=plain,casttype=int"`
	Nap    time.Duration `json:"nap,omitempty" protobuf:"varint,6,opt,name=nap,casttype=time.Duration"`
	Maybe  *uint64       `json:"maybe,omitempty" protobuf:"varint,7,opt,name=maybe"`
	Smalls []uint32      `json:"smalls,omitempty" protobuf:"varint,8,rep,name=smalls"`
	Larges []uint64      `json:"larges,omitempty" protobuf:"varint,9,rep,name=larges"`
}

type Maps struct {
	Counts map[string]int32                `json:"counts,omitempty" protobuf:"bytes,1,rep,name=counts"`
	Totals map[string]int64                `json:"totals,omitempty" protobuf:"bytes,2,rep,name=totals"`
	Flags  map[Diet]bool                   `json:"flags" protobuf:"bytes,3,rep,name=flags,castkey=Diet"`
	Raw    map[string]runtime.RawExtension `json:"raw,omitempty" protobuf:"bytes,4,rep,name=raw"`
	Limits corev1.ResourceList             `json:"limits,omitempty" protobuf:"bytes,5,rep,name=limits,casttype=k8s.io/api/core/v1.ResourceList,castkey=k8s.io/api/core/v1.ResourceName"`
}

// +protobuf.nullable=true
// +protobuf.options.(gogoproto.goproto_stringer)=false
type Meals []Meal

// +protobuf.nullable=true
// +protobuf.options.(gogoproto.goproto_stringer)=false
type Selector map[string]string

// +protobuf.nullable=true
// +protobuf.options.(gogoproto.goproto_stringer)=false
type Words []string

type Menu []Meal

// go-to-protobuf needs these three.
func (Meals) String() string    { return "meals" }
func (Selector) String() string { return "selector" }
func (Words) String() string    { return "words" }

type Named struct {
	Meals    Meals    `json:"meals" protobuf:"bytes,1,opt,name=meals"`
	Selector Selector `json:"selector" protobuf:"bytes,2,opt,name=selector"`
	Snacks   Meals    `json:"snacks,omitempty" protobuf:"bytes,3,opt,name=snacks"`
	Words    Words    `json:"words,omitempty" protobuf:"bytes,4,opt,name=words"`
	Treats   Meals    `json:"treats,omitzero" protobuf:"bytes,5,opt,name=treats"`
	Menu     Menu     `json:"menu,omitempty" protobuf:"bytes,6,rep,name=menu"`
}

type Inlined struct {
	corev1.SecretKeySelector `json:",inline" protobuf:"bytes,21,opt,name=secretKeySelector"`
	*Meal                    `json:",inline" protobuf:"bytes,22,opt,name=meal"`
	Untagged                 string `protobuf:"bytes,23,opt,name=untagged"`
	Dashed                   string `json:"with-dash,omitempty" protobuf:"bytes,20,opt,name=dashed"`
	Skipped                  string `json:"-"`
}

type Zeros struct {
	Meal     Meal                 `json:"meal,omitzero" protobuf:"bytes,1,opt,name=meal"`
	Amount   resource.Quantity    `json:"amount,omitzero" protobuf:"bytes,2,opt,name=amount"`
	Wait     metav1.Duration      `json:"wait,omitzero" protobuf:"bytes,3,opt,name=wait"`
	When     metav1.Time          `json:"when,omitzero" protobuf:"bytes,4,opt,name=when"`
	Raw      runtime.RawExtension `json:"raw,omitzero" protobuf:"bytes,5,opt,name=raw"`
	Bytes    []byte               `json:"bytes,omitzero" protobuf:"bytes,6,opt,name=bytes"`
	Selector metav1.LabelSelector `json:"selector,omitzero" protobuf:"bytes,7,opt,name=selector"`
}

type Embedded struct {
	Request *runtime.Unknown `json:"request,omitempty" protobuf:"bytes,1,opt,name=request"`
	Reply   runtime.Unknown  `json:"reply" protobuf:"bytes,2,opt,name=reply"`
}

// A type that is defined as a built-in one.
type NoteList corev1.ConfigMapList

// +genclient
// +genclient:nonNamespaced
// +genclient:onlyVerbs=get,list
// +resourceName=pups
type Cub Wolf
