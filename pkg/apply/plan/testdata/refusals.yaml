# Replies of kube-apiserver 1.34 to writes that it refused.
missing namespace:
  message: namespaces "later" not found
  reason: NotFound
  details:
    name: later
    kind: namespaces
  code: 404
missing account:
  message: 'pods "p" is forbidden: error looking up service account shop/runner: serviceaccount "runner" not found'
  reason: Forbidden
  details:
    name: p
    kind: pods
  code: 403
missing priority class:
  message: 'pods "p" is forbidden: no PriorityClass with name high was found'
  reason: Forbidden
  details:
    name: p
    kind: pods
  code: 403
missing role:
  message: rolebindings.rbac.authorization.k8s.io "reader" not found
  reason: NotFound
  details:
    name: reader
    group: rbac.authorization.k8s.io
    kind: rolebindings
  code: 404
escalation:
  message: 'rolebindings.rbac.authorization.k8s.io "big" is forbidden: user "ci" (groups=["system:authenticated"]) is attempting to grant RBAC permissions not currently held:

    {APIGroups:[""], Resources:["pods"], Verbs:["get"]}'
  reason: Forbidden
  details:
    name: big
    group: rbac.authorization.k8s.io
    kind: rolebindings
  code: 403
no right:
  message: 'configmaps is forbidden: User "ci" cannot create resource "configmaps" in API group "" in the namespace "shop"'
  reason: Forbidden
  details:
    kind: configmaps
  code: 403
immutable:
  message: 'Deployment.apps "web" is invalid: spec.selector: Invalid value: {"matchLabels":{"a":"c"}}: field is immutable'
  reason: Invalid
  details:
    name: web
    group: apps
    kind: Deployment
    causes:
    - reason: FieldValueInvalid
      message: 'Invalid value: {"matchLabels":{"a":"c"}}: field is immutable'
      field: spec.selector
  code: 422
unknown field:
  message: 'ConfigMap in version "v1" cannot be handled as a ConfigMap: strict decoding error: unknown field "date"'
  reason: BadRequest
  code: 400
invalid port:
  message: 'Service "new" is invalid: [spec.ports[0].port: Invalid value: 70000: must be between 1 and 65535, inclusive, spec.ports[0].targetPort: Invalid value: 70000: must be between 1 and 65535, inclusive]'
  reason: Invalid
  details:
    name: new
    kind: Service
    causes:
    - reason: FieldValueInvalid
      message: 'Invalid value: 70000: must be between 1 and 65535, inclusive'
      field: spec.ports[0].port
    - reason: FieldValueInvalid
      message: 'Invalid value: 70000: must be between 1 and 65535, inclusive'
      field: spec.ports[0].targetPort
  code: 422
port in use:
  message: 'Service "new" is invalid: spec.ports[0].nodePort: Invalid value: 32123: provided port is already allocated'
  reason: Invalid
  details:
    name: new
    kind: Service
    causes:
    - reason: FieldValueInvalid
      message: 'Invalid value: 32123: provided port is already allocated'
      field: spec.ports[0].nodePort
  code: 422
quota:
  message: 'secrets "s" is forbidden: exceeded quota: q, requested: secrets=1, used: secrets=0, limited: secrets=0'
  reason: Forbidden
  details:
    name: s
    kind: secrets
  code: 403
policy wants a kind:
  message: 'deployments.apps "api" is forbidden: ValidatingAdmissionPolicy ''budget'' with binding ''budget'' denied request: There is no corresponding PodDisruptionBudget found'
  reason: Invalid
  details:
    name: api
    group: apps
    kind: deployments
    causes:
    - message: 'ValidatingAdmissionPolicy ''budget'' with binding ''budget'' denied request: There is no corresponding PodDisruptionBudget found'
  code: 422
policy wants a label:
  message: 'daemonsets.apps "agent" is forbidden: ValidatingAdmissionPolicy ''team'' with binding ''team'' denied request: the label team is required'
  reason: Invalid
  details:
    name: agent
    group: apps
    kind: daemonsets
    causes:
    - message: 'ValidatingAdmissionPolicy ''team'' with binding ''team'' denied request: the label team is required'
  code: 422
webhook down:
  message: 'Internal error occurred: failed calling webhook "check.example.com": failed to call webhook: Post "https://hook.shop.svc:443/?timeout=10s": service "hook" not found'
  reason: InternalError
  details:
    causes:
    - message: 'failed calling webhook "check.example.com": failed to call webhook: Post "https://hook.shop.svc:443/?timeout=10s": service "hook" not found'
  code: 500
conflict:
  message: 'Operation cannot be fulfilled on configmaps "a": the object has been modified; please apply your changes to the latest version and try again'
  reason: Conflict
  details:
    name: a
    kind: configmaps
  code: 409
other uid:
  message: 'ConfigMap "a" is invalid: metadata.uid: Invalid value: "other": field is immutable'
  reason: Invalid
  details:
    name: a
    kind: ConfigMap
    causes:
    - reason: FieldValueInvalid
      message: 'Invalid value: "other": field is immutable'
      field: metadata.uid
    - reason: FieldValueInvalid
      message: 'Invalid value: "other": field is immutable'
      field: metadata.uid
  code: 422
exists:
  message: configmaps "a" already exists
  reason: AlreadyExists
  details:
    name: a
    kind: configmaps
  code: 409
gone:
  message: configmaps "b" not found
  reason: NotFound
  details:
    name: b
    kind: configmaps
  code: 404
