# Untested: this manifest has not been applied to a cluster. Build an image that has specplan installed, and create:
#   kubectl create configmap specplan-policy --from-file=policy/
#   kubectl create configmap specplan-toggles --from-file=toggles.json
#   kubectl create secret generic specplan --from-literal=token=...
#   PASSWORD=$(openssl rand -hex 32)
#   kubectl create secret generic specplan-store \
#     --from-literal=url="redis://default:$PASSWORD@specplan-store:6379" \
#     --from-literal=password.conf="requirepass $PASSWORD"
# All replicas keep their conversations and approvals in one Valkey, so no Service needs affinity. To decide approvals:
#   kubectl exec deploy/specplan-gateway -- specplan approvals
apiVersion: apps/v1
kind: Deployment
metadata:
  name: specplan
spec:
  replicas: 3
  selector:
    matchLabels: { app: specplan }
  template:
    metadata:
      labels: { app: specplan }
    spec:
      containers:
        - name: specplan
          image: your-specplan-image
          command: [specplan, serve, --host, 0.0.0.0, --rules, /etc/policy, --toggles, /etc/toggles/toggles.json]
          env:
            - name: SPECPLAN_TOKEN
              valueFrom:
                secretKeyRef: { name: specplan, key: token }
            - name: SPECPLAN_STORE
              valueFrom:
                secretKeyRef: { name: specplan-store, key: url }
          ports:
            - containerPort: 7878
          # A large plan or a reload can keep the process busy for longer than the default of one second.
          startupProbe:
            httpGet: { path: /healthz, port: 7878 }
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: 7878 }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: 7878 }
            timeoutSeconds: 5
            failureThreshold: 3
          # Mount whole folders. A subPath mount never sees an update.
          volumeMounts:
            - { name: policy, mountPath: /etc/policy }
            - { name: toggles, mountPath: /etc/toggles }
      volumes:
        - name: policy
          configMap: { name: specplan-policy }
        - name: toggles
          configMap: { name: specplan-toggles }
---
apiVersion: v1
kind: Service
metadata:
  name: specplan
spec:
  selector: { app: specplan }
  ports:
    - port: 7878
---
# The MCP gateway, under the same policy. Its image also needs the programs that the server list starts. Create:
#   kubectl create secret generic specplan-gateway --from-file=servers.json --from-file=callers.json
apiVersion: apps/v1
kind: Deployment
metadata:
  name: specplan-gateway
spec:
  replicas: 3
  selector:
    matchLabels: { app: specplan-gateway }
  template:
    metadata:
      labels: { app: specplan-gateway }
    spec:
      # This lets the pod's first process reap the orphaned processes of MCP servers.
      shareProcessNamespace: true
      containers:
        - name: specplan
          image: your-specplan-image
          command: [specplan, mcp, /etc/gateway/servers.json, --host, 0.0.0.0, --port, "7879"]
          args: [--callers, /etc/gateway/callers.json, --rules, /etc/policy, --toggles, /etc/toggles/toggles.json]
          env:
            # The operator's token, for /v1/policy and /v1/shadow.
            - name: SPECPLAN_TOKEN
              valueFrom:
                secretKeyRef: { name: specplan, key: token }
            - name: SPECPLAN_STORE
              valueFrom:
                secretKeyRef: { name: specplan-store, key: url }
          ports:
            - containerPort: 7879
          startupProbe:
            httpGet: { path: /healthz, port: 7879 }
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: 7879 }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: 7879 }
            timeoutSeconds: 5
            failureThreshold: 3
          volumeMounts:
            - { name: policy, mountPath: /etc/policy }
            - { name: toggles, mountPath: /etc/toggles }
            - { name: gateway, mountPath: /etc/gateway }
      volumes:
        - name: policy
          configMap: { name: specplan-policy }
        - name: toggles
          configMap: { name: specplan-toggles }
        - name: gateway
          secret: { secretName: specplan-gateway }
---
apiVersion: v1
kind: Service
metadata:
  name: specplan-gateway
spec:
  selector: { app: specplan-gateway }
  ports:
    - { name: http, port: 7879 }
---
# The store. While it is down, calls are refused. Whoever can write to it can approve calls and erase history.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: specplan-store
spec:
  serviceName: specplan-store
  replicas: 1
  selector:
    matchLabels: { app: specplan-store }
  template:
    metadata:
      labels: { app: specplan-store }
    spec:
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
      containers:
        - name: valkey
          image: valkey/valkey:8
          command: [valkey-server, /etc/valkey/password.conf, --dir, /data]
          # Valkey must lose nothing that it has acknowledged, and must refuse writes rather than evict keys.
          args: [--appendonly, "yes", --appendfsync, always, --maxmemory, 512mb, --maxmemory-policy, noeviction]
          ports:
            - containerPort: 6379
          readinessProbe:
            tcpSocket: { port: 6379 }
          resources:
            requests: { memory: 1Gi }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: password, mountPath: /etc/valkey }
      volumes:
        - name: password
          secret:
            secretName: specplan-store
            items: [{ key: password.conf, path: password.conf }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 4Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: specplan-store
spec:
  selector: { app: specplan-store }
  ports:
    - port: 6379
