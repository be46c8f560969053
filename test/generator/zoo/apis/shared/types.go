// Package shared has messages, but no API group.
package shared

type Place struct {
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	Area int32  `json:"area,omitempty" protobuf:"varint,2,opt,name=area"`
}
