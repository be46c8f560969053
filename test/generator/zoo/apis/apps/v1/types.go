// Package v1 has the same last two folders as Kubernetes' apps/v1, and uses that package.
package v1

import (
	zoov1 "example.com/zoo/apis/zoo/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var GroupName = "apps.example.com"

// +genclient
// +genclient:nonNamespaced
// +k8s:prerelease-lifecycle-gen:introduced=4.14

type Deployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`
	Strategy          appsv1.DeploymentStrategy `json:"strategy,omitempty" protobuf:"bytes,2,opt,name=strategy"`
	zoov1.Meal        `json:",inline" protobuf:"bytes,3,opt,name=meal"`
}
