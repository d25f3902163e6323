# Tests a live workload on every node each night. The Job fails if a node leaks or cannot be tested.
# Put in your namespace, your image and your workload, apply role.yaml, and store the contract:
#   kubectl create configmap cellcheck-contract --namespace default --from-file contract.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cellcheck-list-nodes}
rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cellcheck-list-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cellcheck-list-nodes}
subjects: [{kind: ServiceAccount, name: cellcheck, namespace: default}]
---
# It must reach the API server, whatever else the namespace denies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: cellcheck-drift}
spec:
  podSelector: {matchLabels: {app: cellcheck-drift}}
  policyTypes: [Egress]
  egress: [{}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: cellcheck-drift}
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        metadata: {labels: {app: cellcheck-drift}}
        spec:
          restartPolicy: Never
          serviceAccountName: cellcheck
          securityContext: {runAsUser: 65534, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: cellcheck
              image: &image YOUR_CELLCHECK_IMAGE
              args: [run, -c, /contract/contract.yaml, --suite, quick, --pod, job/tool-call, --every-node, --harness-image, *image]
              env: [{name: HOME, value: /tmp}]
              securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts: [{name: contract, mountPath: /contract}, {name: temp, mountPath: /tmp}]
          volumes: [{name: contract, configMap: {name: cellcheck-contract}}, {name: temp, emptyDir: {}}]
