# Two replicas. See docs/hosting.md. First:
#   kubectl create secret generic toolbay --from-literal=database=postgres://... \
#       --from-literal=secrets-key=$(openssl rand -hex 32)
apiVersion: v1
kind: ConfigMap
metadata:
  name: toolbay
data:
  toolbay.toml: |
    folders = ["/usr/local/share/toolbay/standard"]
    database = { env = "DATABASE_URL" }
    secrets-key = { env = "TOOLBAY_SECRETS_KEY" }
    host.memory = "3GiB"
    http.url = "https://tools.example.com"
    audit.file = "/dev/stdout"
    metrics.listen = "0.0.0.0:9420"

    [tenants.acme]
    # Add keys with `toolbay key add acme ci --config toolbay.toml`.
    plugins.time = {}
    plugins.memory.storage = "64MiB"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolbay
spec:
  replicas: 2
  selector:
    matchLabels: { app: toolbay }
  template:
    metadata:
      labels: { app: toolbay }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 8420
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: toolbay
          image: toolbay # Built from deploy/Dockerfile, and pushed to your registry.
          ports:
            - { name: mcp, containerPort: 8420 }
            - { name: metrics, containerPort: 9420 }
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: toolbay, key: database }
            - name: TOOLBAY_SECRETS_KEY
              valueFrom:
                secretKeyRef: { name: toolbay, key: secrets-key }
          livenessProbe:
            httpGet: { path: /healthz, port: mcp }
          readinessProbe:
            httpGet: { path: /readyz, port: mcp }
            periodSeconds: 2
          lifecycle:
            # Lets the Service stop sending requests before Toolbay refuses them.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 5Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/toolbay, readOnly: true }
            - { name: home, mountPath: /var/lib/toolbay }
      volumes:
        - { name: config, configMap: { name: toolbay } }
        - { name: home, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: toolbay
spec:
  selector: { app: toolbay }
  # An HTTP+SSE session and a stateful plugin's instance each live on one replica, so each client keeps to one.
  # An Ingress that goes straight to the pods needs an affinity of its own, such as a hash of `Authorization`.
  # It must pass /sign-in as well as /mcp. Those pages need no affinity.
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP: { timeoutSeconds: 86400 }
  ports:
    - { name: mcp, port: 8420, targetPort: mcp }
