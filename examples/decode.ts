import { Deployment } from "kubewire/apps/v1";

const labels = { app: "cart" };
const bytes: Uint8Array = Deployment.toProtobuf({
  metadata: { name: "cart", namespace: "shop" },
  spec: {
    replicas: 0,
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: { containers: [{ name: "cart", image: "cart:1.2", resources: { requests: { cpu: 0.5 } } }] },
    },
  },
});

console.log(`${bytes.length} bytes of protobuf for ${Deployment.plural}.${Deployment.group} decode to:`);
console.dir(Deployment.fromProtobuf(bytes), { depth: null });
