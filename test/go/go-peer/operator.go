package main

// The operator of test/bench/operator/site.ts, on client-go's informers and work queue. It reads only from its caches,
// and writes only what differs from them.

import (
	"context"
	"fmt"
	"log"
	"time"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

type operator struct {
	client     *kubernetes.Clientset
	siteClient *rest.RESTClient
	queue      workqueue.TypedRateLimitingInterface[string]
	// Each cache also remembers our own writes, so a reconcile that is ahead of the watch does not repeat them.
	sites, configMaps, deployments cache.MutationCache
	synced                         []cache.InformerSynced
}

func startOperator(ctx context.Context, config *rest.Config, namespace string) *operator {
	o := &operator{
		client:     must(kubernetes.NewForConfig(config)),
		siteClient: newSiteClient(config),
		queue:      workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]()),
	}
	watch := func(client cache.Getter, plural string, example runtime.Object, wake func(meta.Object)) cache.MutationCache {
		source := cache.NewListWatchFromClient(client, plural, namespace, fields.Everything())
		informer := cache.NewSharedIndexInformer(source, example, 0, cache.Indexers{})
		informer.SetTransform(dropManagedFields)
		o.synced = append(o.synced, must(informer.AddEventHandler(onEveryEvent(wake))).HasSynced)
		go informer.Run(ctx.Done())
		return cache.NewIntegerResourceVersionMutationCache(informer.GetStore(), nil, time.Minute, true)
	}
	o.sites = watch(o.siteClient, "sites", &Site{}, o.wakeSite)
	o.configMaps = watch(o.client.CoreV1().RESTClient(), "configmaps", &core.ConfigMap{}, o.wakeOwner)
	o.deployments = watch(o.client.AppsV1().RESTClient(), "deployments", &apps.Deployment{}, o.wakeOwner)
	return o
}

// Nothing here reads them, and they are a large part of each object.
func dropManagedFields(object any) (any, error) {
	if accessor, ok := object.(meta.Object); ok {
		accessor.SetManagedFields(nil)
	}
	return object, nil
}

func onEveryEvent(wake func(meta.Object)) cache.ResourceEventHandler {
	handle := func(object any) {
		if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}
		wake(object.(meta.Object))
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    handle,
		UpdateFunc: func(old, current any) { handle(old); handle(current) },
		DeleteFunc: handle,
	}
}

func (o *operator) wakeSite(site meta.Object) { o.queue.Add(cache.MetaObjectToName(site).String()) }

func (o *operator) wakeOwner(child meta.Object) {
	if owner := meta.GetControllerOf(child); owner != nil && owner.Kind == siteKind.Kind {
		o.queue.Add(cache.NewObjectName(child.GetNamespace(), owner.Name).String())
	}
}

func (o *operator) work(ctx context.Context, onReconciled func(key string)) {
	for {
		key, isShutDown := o.queue.Get()
		if isShutDown {
			return
		}
		if err := o.reconcile(ctx, key); err != nil {
			log.Printf("%s: %v", key, err)
			o.queue.AddRateLimited(key)
		} else {
			o.queue.Forget(key)
			onReconciled(key)
		}
		o.queue.Done(key)
	}
}

func (o *operator) reconcile(ctx context.Context, key string) error {
	cached, exists, err := o.sites.GetByKey(key)
	if err != nil || !exists {
		return err
	}
	site := cached.(*Site)
	if site.DeletionTimestamp != nil {
		return nil
	}
	err = ensure(ctx, site, o.configMaps, o.client.CoreV1().ConfigMaps(site.Namespace), configMapFor(site),
		func(wanted, current *core.ConfigMap) bool {
			return equality.Semantic.DeepEqual(wanted.Data, current.Data)
		})
	if err != nil {
		return err
	}
	// DeepDerivative passes over the fields that we leave unset and the server fills in.
	err = ensure(ctx, site, o.deployments, o.client.AppsV1().Deployments(site.Namespace), deploymentFor(site),
		func(wanted, current *apps.Deployment) bool {
			return equality.Semantic.DeepDerivative(wanted.Spec, current.Spec)
		})
	if err != nil {
		return err
	}
	return o.setStatus(ctx, site, SiteStatus{URL: "https://" + site.Spec.Host, ObservedGeneration: site.Generation})
}

type writer[T any] interface {
	Create(context.Context, T, meta.CreateOptions) (T, error)
	Update(context.Context, T, meta.UpdateOptions) (T, error)
}

// ensure creates the child if it is absent, and updates it if it is not as wanted.
func ensure[T meta.Object](
	ctx context.Context, site *Site, children cache.MutationCache, client writer[T], wanted T, matches func(wanted, current T) bool,
) error {
	cached, exists, err := children.GetByKey(cache.MetaObjectToName(wanted).String())
	if err != nil {
		return err
	}
	var written T
	switch current, _ := cached.(T); {
	case !exists:
		written, err = client.Create(ctx, wanted, meta.CreateOptions{})
	case !meta.IsControlledBy(current, site):
		return fmt.Errorf("%s belongs to someone else", current.GetName())
	case matches(wanted, current):
		return nil
	default:
		wanted.SetResourceVersion(current.GetResourceVersion())
		wanted.SetLabels(current.GetLabels())
		wanted.SetAnnotations(current.GetAnnotations())
		wanted.SetFinalizers(current.GetFinalizers())
		written, err = client.Update(ctx, wanted, meta.UpdateOptions{})
	}
	if err == nil {
		children.Mutation(written)
	}
	return err
}

func (o *operator) setStatus(ctx context.Context, site *Site, status SiteStatus) error {
	if site.Status == status {
		return nil
	}
	changed, written := site.DeepCopy(), &Site{}
	changed.Status = status
	request := o.siteClient.Put().Namespace(site.Namespace).Resource("sites").Name(site.Name).SubResource("status")
	err := request.Body(changed).Do(ctx).Into(written)
	if err == nil {
		o.sites.Mutation(written)
	}
	return err
}

func childMetadata(site *Site) meta.ObjectMeta {
	owners := []meta.OwnerReference{*meta.NewControllerRef(site, siteKind)}
	return meta.ObjectMeta{Namespace: site.Namespace, Name: site.Name, OwnerReferences: owners}
}

func configMapFor(site *Site) *core.ConfigMap {
	return &core.ConfigMap{ObjectMeta: childMetadata(site), Data: map[string]string{"host": site.Spec.Host}}
}

func deploymentFor(site *Site) *apps.Deployment {
	labels := map[string]string{"site": site.Name}
	settings := &core.ConfigMapEnvSource{LocalObjectReference: core.LocalObjectReference{Name: site.Name}}
	container := core.Container{
		Name:      "web",
		Image:     site.Spec.Image,
		Ports:     []core.ContainerPort{{ContainerPort: 8080}},
		EnvFrom:   []core.EnvFromSource{{ConfigMapRef: settings}},
		Resources: core.ResourceRequirements{Requests: core.ResourceList{"cpu": resource.MustParse("0.5")}},
	}
	return &apps.Deployment{
		ObjectMeta: childMetadata(site),
		Spec: apps.DeploymentSpec{
			Replicas: &site.Spec.Replicas,
			Selector: &meta.LabelSelector{MatchLabels: labels},
			Template: core.PodTemplateSpec{
				ObjectMeta: meta.ObjectMeta{Labels: labels},
				Spec:       core.PodSpec{Containers: []core.Container{container}},
			},
		},
	}
}
