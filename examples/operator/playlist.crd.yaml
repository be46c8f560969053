# manager.manifests adds `conversion`, which depends on where the operator listens.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: playlists.media.example.com
spec:
  group: media.example.com
  scope: Namespaced
  names:
    kind: Playlist
    plural: playlists
  versions:
    - name: v1alpha1
      served: true
      storage: false
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            metadata: &metadata
              type: object
              properties:
                # Short enough to be part of a ConfigMap's name and key.
                name: { type: string, maxLength: 63 }
            spec:
              type: object
              properties:
                secretName: &secretName
                  description: A Secret in the same namespace, with the credentials for the tracks.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                tracks:
                  type: array
                  maxItems: 1000
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, length]
                    properties:
                      name: &trackName
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      length:
                        type: object
                        required: [value, unit]
                        properties:
                          value: &count { type: integer, format: int32, minimum: 0, maximum: 2147483647 }
                          unit: { type: string, enum: [seconds, frames] }
            status: &status
              type: object
              properties:
                observedGeneration: { type: integer, format: int64 }
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ["True", "False", Unknown] }
                      reason: { type: string }
                      message: { type: string }
                      observedGeneration: { type: integer, format: int64 }
                      lastTransitionTime: { type: string, format: date-time }
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            metadata: *metadata
            spec:
              type: object
              properties:
                secretName: *secretName
                tracks:
                  type: array
                  maxItems: 1000
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, length]
                    properties:
                      name: *trackName
                      length:
                        description: Exactly one of seconds and frames.
                        type: object
                        oneOf:
                          - required: [seconds]
                          - required: [frames]
                        properties:
                          seconds: *count
                          frames: *count
            status: *status
