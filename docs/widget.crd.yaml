apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names:
    kind: Widget
    plural: widgets
    shortNames: [wg]
  versions:
    - name: v1alpha1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [count]
              properties:
                count: { type: integer, minimum: 1 }
                colour: { type: string, enum: [red, green], default: red }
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
            spec:
              type: object
              required: [size]
              x-kubernetes-validations:
                - rule: self.colour == 'red' || self.size < 10
              properties:
                size:
                  description: How many parts the widget has.
                  type: integer
                  minimum: 1
                colour: { type: string, enum: [red, green], default: red }
            status:
              type: object
              properties:
                ready: { type: boolean }
