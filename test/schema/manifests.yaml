# Valid manifests of the kinds that people write most, to put slips into.
apiVersion: apps/v1
kind: Deployment
metadata: { name: shop, labels: { app: shop }, annotations: { example.com/team: web } }
spec:
  replicas: 2
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 25%, maxUnavailable: 1 } }
  selector: { matchLabels: { app: shop }, matchExpressions: [{ key: tier, operator: In, values: [web] }] }
  template:
    metadata: { labels: { app: shop, tier: web } }
    spec:
      serviceAccountName: shop
      nodeSelector: { kubernetes.io/os: linux }
      securityContext: { runAsUser: 1000, fsGroup: 1000, sysctls: [{ name: kernel.shm_rmid_forced, value: "1" }] }
      tolerations: [{ key: spot, operator: Exists, effect: NoSchedule }]
      initContainers: [{ name: migrate, image: shop:1, command: [migrate] }]
      containers:
        - name: shop
          image: shop:1
          imagePullPolicy: IfNotPresent
          ports: [{ name: http, containerPort: 8080, protocol: TCP }]
          env:
            - { name: MODE, value: fast }
            - { name: POD, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: KEY, valueFrom: { secretKeyRef: { name: shop, key: key } } }
          envFrom: [{ configMapRef: { name: shop } }]
          resources: { requests: { cpu: 100m, memory: 64Mi }, limits: { cpu: 1, memory: 1Gi } }
          readinessProbe: { httpGet: { path: /, port: http, httpHeaders: [{ name: A, value: b }] }, periodSeconds: 5 }
          livenessProbe: { exec: { command: ["true"] } }
          volumeMounts: [{ name: config, mountPath: /etc/shop, readOnly: true }]
      volumes:
        - { name: config, configMap: { name: shop, defaultMode: 0644 } }
        - { name: scratch, emptyDir: { sizeLimit: 1Gi } }
        - { name: disk, iscsi: { targetPortal: "10.0.0.1:3260", iqn: "iqn.2001-04.com.example:a", lun: 1 } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db }
spec:
  serviceName: db
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec: { containers: [{ name: db, image: db:1, volumeMounts: [{ name: data, mountPath: /data }] }] }
  volumeClaimTemplates:
    - { metadata: { name: data }, spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } } }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: report }
spec:
  schedule: 0 3 * * *
  concurrencyPolicy: Forbid
  jobTemplate:
    spec: { backoffLimit: 2, template: { spec: { restartPolicy: Never, containers: [{ name: a, image: a }] } } }
---
apiVersion: v1
kind: Pod
metadata: { generateName: debug- }
spec: { containers: [{ name: a, image: a, startupProbe: { tcpSocket: { port: 80 } } }] }
status: { phase: Running }
---
apiVersion: v1
kind: Service
metadata: { name: shop }
spec:
  type: ClusterIP
  selector: { app: shop }
  ports: [{ name: http, port: 80, targetPort: http }, { name: dns, port: 53, protocol: UDP, targetPort: 5353 }]
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: shop }, data: { app.conf: a }, binaryData: { logo: YQ== } }
---
{ apiVersion: v1, kind: Secret, metadata: { name: shop }, type: Opaque, data: { key: YQ== }, stringData: { b: c } }
---
{ apiVersion: v1, kind: Namespace, metadata: { name: shop, creationTimestamp: "2020-01-01T00:00:00Z" } }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: shop }
spec:
  rules:
    - host: shop.example.com
      http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: shop, port: { number: 80 } } } }] }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: shop }
spec: { podSelector: {}, policyTypes: [Ingress], ingress: [{ ports: [{ port: 8080, protocol: TCP }] }] }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: shop }
spec: { scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: shop }, maxReplicas: 5 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: shop }
spec: { minAvailable: 1, selector: { matchLabels: { app: shop } } }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: "shop:reader" }
rules: [{ apiGroups: [""], resources: [pods], verbs: [get] }, { nonResourceURLs: [/metrics], verbs: [get] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view }
subjects: [{ kind: ServiceAccount, name: shop }, { kind: Group, name: "Web team", apiGroup: rbac.authorization.k8s.io }]
