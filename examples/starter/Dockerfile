# Run `npm run bundle` first. The image needs nothing else, not even node_modules.
FROM node:24-slim
COPY dist/operator.mjs /operator.mjs
# With `runAsNonRoot`, Kubernetes accepts only a numeric user.
USER 65532:65532
ENTRYPOINT ["node", "/operator.mjs"]
