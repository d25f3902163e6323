# What `cellcheck run --pod` needs, in the namespace of the test pods and in that of --witness-namespace.
#   kubectl apply --namespace NAMESPACE -f role.yaml
# Bind the Role to whoever runs cellcheck too.
apiVersion: v1
kind: ServiceAccount
metadata: {name: cellcheck}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: cellcheck}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [services], verbs: [create, list, delete]}
  - {apiGroups: [""], resources: [configmaps, secrets, serviceaccounts], verbs: [create, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, list, delete]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, patch, delete]}
  # Only for --pod KIND/NAME.
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [get]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get]}
  - {apiGroups: [agents.x-k8s.io, extensions.agents.x-k8s.io], resources: [sandboxes, sandboxtemplates], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: cellcheck}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cellcheck}
subjects: [{kind: ServiceAccount, name: cellcheck}]
