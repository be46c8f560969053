package main

// The custom kind of test/bench/operator/site.ts, with the code that Kubernetes' generators would write for it.

import (
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
)

var siteKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Site"}

type SiteSpec struct {
	Host     string `json:"host"`
	Image    string `json:"image"`
	Replicas int32  `json:"replicas"`
}

type SiteStatus struct {
	URL                string `json:"url,omitempty"`
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
}

type Site struct {
	meta.TypeMeta   `json:",inline"`
	meta.ObjectMeta `json:"metadata"`
	Spec            SiteSpec   `json:"spec"`
	Status          SiteStatus `json:"status"`
}

type SiteList struct {
	meta.TypeMeta `json:",inline"`
	meta.ListMeta `json:"metadata"`
	Items         []Site `json:"items"`
}

func (site *Site) DeepCopy() *Site {
	copied := *site
	site.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

func (site *Site) DeepCopyObject() runtime.Object { return site.DeepCopy() }

func (list *SiteList) DeepCopyObject() runtime.Object {
	copied := SiteList{TypeMeta: list.TypeMeta, ListMeta: *list.ListMeta.DeepCopy()}
	for _, site := range list.Items {
		copied.Items = append(copied.Items, *site.DeepCopy())
	}
	return &copied
}

func newSiteClient(base *rest.Config) *rest.RESTClient {
	version, scheme := siteKind.GroupVersion(), runtime.NewScheme()
	scheme.AddKnownTypes(version, &Site{}, &SiteList{})
	meta.AddToGroupVersion(scheme, version)
	config := rest.CopyConfig(base)
	config.GroupVersion, config.APIPath, config.ContentType = &version, "/apis", runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return must(rest.RESTClientFor(config))
}
