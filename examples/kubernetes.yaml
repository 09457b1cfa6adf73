# Not run: this manifest has not been applied to a cluster. Build an image that has specplan installed, and create:
#   kubectl create configmap specplan-policy --from-file=policy/
#   kubectl create configmap specplan-toggles --from-file=toggles.json
#   kubectl create secret generic specplan --from-literal=token=...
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
          ports:
            - containerPort: 7878
          livenessProbe:
            httpGet: { path: /healthz, port: 7878 }
          readinessProbe:
            httpGet: { path: /readyz, port: 7878 }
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
