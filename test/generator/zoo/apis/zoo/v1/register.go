package v1

import (
	"example.com/zoo/apis/zoo"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var SchemeGroupVersion = schema.GroupVersion{Group: zoo.Group, Version: "v1"}
