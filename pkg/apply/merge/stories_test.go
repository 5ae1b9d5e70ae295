package merge

import "testing"

func run(t *testing.T, stories []story) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) { s.check(t) })
	}
}

func TestThreeWay(t *testing.T) {
	run(t, []story{
		{name: "each of the plain outcomes", kind: configMap,
			base: "data: {same: s, changed: a, edited: e, deleted: d, dropped: x}", live: "data: {same: s, changed: a, edited: hand, dropped: x, other: o}",
			desired: "data: {same: s, changed: b, edited: e, deleted: d, added: z}", want: "data: {same: s, changed: b, edited: e, deleted: d, added: z, other: o}",
			fields: "add data.added added; change data.changed changed; revert data.deleted reverted; remove data.dropped recorded-base; revert data.edited reverted; keep data.other never-ours"},
		{name: "injected container", kind: podSpec,
			base: "containers: [{name: app, image: 'a:1'}]", live: "containers: [{name: mesh}, {name: app, image: 'a:1'}]",
			desired: "containers: [{name: app, image: 'a:2'}]", want: "containers: [{name: mesh}, {name: app, image: 'a:2'}]",
			fields: "change image changed; keep containers[mesh] never-ours"},
		{name: "scaled to zero", kind: deployment, base: "replicas: 1", live: "replicas: 0", desired: "replicas: 3", want: "replicas: 3", fields: "change replicas changed"},
		{name: "order", kind: container, base: "env: [{name: A}, {name: B}]", live: "env: [{name: A}, {name: B}]",
			desired: "env: [{name: B}, {name: A}]", want: "env: [{name: B}, {name: A}]", fields: "change env order"},
		{name: "a list without a key is replaced", kind: container, base: "args: [a]", live: "args: [a, b]", desired: "args: [a]", want: "args: [a]", fields: "revert args reverted"},
		{name: "null deletes", kind: container, live: "workingDir: /x", desired: "workingDir: null", fields: "remove workingDir null"},
		{name: "false is put back", kind: container, base: "tty: false", live: "tty: true", desired: "tty: false", want: "tty: false", fields: "revert tty reverted"},
		{name: "an empty block is added", kind: container, desired: "securityContext: {runAsUser: null}", want: "securityContext: {}", fields: "add securityContext added"},
		{name: "finalizers", kind: configMap, base: "metadata: {finalizers: [z, a]}", live: "metadata: {finalizers: [z, other, a]}",
			desired: "metadata: {finalizers: [z, b]}", want: "metadata: {finalizers: [z, other, b]}",
			fields: "add finalizers[b] added; keep finalizers[other] never-ours; remove finalizers[a] recorded-base"},
		{name: "a selector that is replaced whole", kind: kindOf("policy/v1", "PodDisruptionBudget", "spec: {selector: {matchLabels: {%s}}}"),
			base: "a: a, b: b", live: "a: a, b: b", desired: "a: a, b: c", want: "a: a, b: c", fields: "change selector changed"},
		{name: "a field newer than this program", kind: podSpec, base: "future: [{name: a}]", live: "future: [{name: a}]",
			desired: "future: [{name: b}]", want: "future: [{name: b}]", fields: "change future changed"},
		{name: "what a killed deploy added", kind: configMap, base: "data: {a: a}", live: "data: {a: a, killed: k}", desired: "data: {a: a}", want: "data: {a: a}",
			fields: "remove data.killed recorded-base", setup: func(in *Input) { in.Applied = append(in.Applied, configMap("data: {killed: k}"), in.Desired) }},
		{name: "status and server-set metadata", kind: configMap, live: "metadata: {uid: a}, status: {a: a}",
			desired: "metadata: {uid: b, resourceVersion: '1', creationTimestamp: null}, status: {a: b}", want: "="},
	})
}

func TestDroppedMaps(t *testing.T) {
	const probe = "livenessProbe: {httpGet: {port: 80}}"
	run(t, []story{
		{name: "all of data", kind: configMap, base: "data: {a: a}", live: "data: {a: a, b: b}", want: "data: {b: b}", fields: "remove data.a recorded-base; keep data.b others-stay"},
		{name: "null data", kind: configMap, base: "data: {a: a}", live: "data: {a: a, b: b}", desired: "data: null", want: "data: {b: b}", fields: "remove data.a recorded-base; keep data.b others-stay"},
		{name: "all of env", kind: container, base: "env: [{name: A}]", live: "env: [{name: A}, {name: B}]", want: "env: [{name: B}]", fields: "remove env[A] recorded-base; keep env[B] others-stay"},
		{name: "resources", kind: container, base: "resources: {limits: {cpu: '1'}}", live: "resources: {limits: {cpu: '1', memory: 1Gi}}",
			want: "resources: {limits: {memory: 1Gi}}", fields: "remove resources.limits.cpu recorded-base; keep resources.limits.memory others-stay"},
		{name: "a probe goes with its defaults", kind: container, base: probe, live: "livenessProbe: {httpGet: {port: 80, path: /}, periodSeconds: 10}", fields: "remove livenessProbe recorded-base"},
		{name: "a probe cannot stay without a handler", kind: container, base: probe, live: "livenessProbe: {httpGet: {port: 80}, periodSeconds: 77}", fields: "remove livenessProbe recorded-base"},
		{name: "a restart survives", kind: deployment, base: "template: {metadata: {annotations: {a: a}}}", live: "template: {metadata: {annotations: {a: a, restartedAt: now}}}",
			desired: "template: {metadata: {annotations: null}}", want: "template: {metadata: {annotations: {restartedAt: now}}}",
			fields: "remove template.metadata.annotations.a recorded-base; keep template.metadata.annotations.restartedAt others-stay"},
		{name: "Kubernetes' own annotations stay", kind: configMap, base: "metadata: {annotations: {a: a}}", live: "metadata: {annotations: {a: a, pv.kubernetes.io/bound: x}}",
			want: "metadata: {annotations: {pv.kubernetes.io/bound: x}}", fields: "remove annotations.a recorded-base"},
		{name: "a webhook's default goes with its block", kind: widget, base: "tls: {secret: a}", live: "tls: {secret: a, minVersion: 3}",
			fields: "remove tls recorded-base", setup: editedBy("helm", `{"f:spec": {"f:tls": {"f:secret": {}}}}`)},
	})
}

func TestKeysThatRepeat(t *testing.T) {
	const tcp, udp = "{name: t, port: 53}", "{name: u, port: 53, protocol: UDP}"
	const a1, b2, a3 = "{name: A, value: '1'}", "{name: B, value: '2'}", "{name: A, value: '3'}"
	const hard, soft = "{topologyKey: z, whenUnsatisfiable: DoNotSchedule}", "{topologyKey: z, whenUnsatisfiable: ScheduleAnyway}"
	change := func(name string, kind kind, from, to, fields string) story {
		return story{name: name, kind: kind, base: from, live: from, desired: to, want: to, fields: fields}
	}
	run(t, []story{
		change("add UDP", service, "ports: ["+tcp+"]", "ports: ["+tcp+","+udp+"]", "add ports[53/UDP] full-key"),
		change("remove TCP", service, "ports: ["+tcp+","+udp+"]", "ports: ["+udp+"]", "remove ports[53/TCP] recorded-base"),
		change("TCP to UDP", service, "ports: [{port: 53, protocol: TCP, nodePort: 30000}]", "ports: ["+udp+"]", "add ports[53/UDP] added; remove ports[53/TCP] recorded-base"),
		change("drop the last", container, "env: ["+a1+","+b2+","+a3+"]", "env: ["+a1+","+b2+"]", "remove env[A#2] recorded-base"),
		change("add beside a repeat", container, "env: ["+a1+","+b2+","+a3+"]", "env: ["+a1+","+b2+","+a3+",{name: C}]", "add env[C] full-key"),
		change("container ports", container, "ports: [{containerPort: 53}]", "ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]", "add ports[53/UDP] full-key"),
		change("spread constraints", podSpec, "topologySpreadConstraints: ["+hard+"]", "topologySpreadConstraints: ["+hard+","+soft+"]", "add topologySpreadConstraints[z/ScheduleAnyway] full-key"),
		change("host aliases", podSpec, "hostAliases: [{ip: a, hostnames: [a]}, {ip: a, hostnames: [b]}]", "hostAliases: [{ip: a, hostnames: [a]}, {ip: a, hostnames: [c]}]", "change hostAliases[a#2].hostnames full-key"),
		change("no key at all", podSpec, "imagePullSecrets: [{}]", "imagePullSecrets: [{}, {name: a}]", "add imagePullSecrets[a] full-key"),
		{name: "someone else's protocol", kind: service, base: "ports: [" + tcp + "]", live: "ports: [" + tcp + "," + udp + "]", desired: "ports: [{name: h, port: 80}]",
			want: "ports: [" + udp + ",{name: h, port: 80}]", fields: "add ports[80/TCP] full-key; remove ports[53/TCP] recorded-base; keep ports[53/UDP] full-key"},
		{name: "renumbered by hand", kind: service, base: "ports: [" + tcp + "]", live: "ports: [{name: t, port: 54}]", desired: "ports: [" + tcp + "]",
			want: "ports: [" + tcp + "]", fields: "revert ports[53/TCP] reverted; remove ports[54/TCP] name-clash"},
	})
}

func TestLinkedFields(t *testing.T) {
	over := func(name string, kind kind, base, live, desired, fields string) story {
		return story{name: name, kind: kind, base: base, live: live, desired: desired, want: desired, fields: fields}
	}
	policy := kindOf("networking.k8s.io/v1", "NetworkPolicy", "spec: {%s}")
	run(t, []story{
		over("valueFrom", container, "", "env: [{name: A, value: hand}]", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]", "add env[A].valueFrom.fieldRef.fieldPath added; remove env[A].value exclusive"),
		over("value", container, "env: [{name: A, value: a}]", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]", "env: [{name: A, value: a}]", "revert env[A].value reverted; remove env[A].valueFrom exclusive"),
		over("probe", container, "", "livenessProbe: {exec: {command: [a]}}", "livenessProbe: {tcpSocket: {port: 1}}", "add livenessProbe.tcpSocket.port added; remove livenessProbe.exec exclusive"),
		over("volume", podSpec, "volumes: [{name: v}]", "volumes: [{name: v, emptyDir: {}}]", "volumes: [{name: v, secret: {secretName: s}}]", "add volumes[v].secret.secretName added; remove volumes[v].emptyDir exclusive"),
		over("budget", kindOf("policy/v1", "PodDisruptionBudget", "spec: {%s}"), "minAvailable: 1", "maxUnavailable: 1", "minAvailable: 1", "revert minAvailable reverted; remove maxUnavailable exclusive"),
		over("binaryData", configMap, "", "binaryData: {a: YQ==}", "data: {a: a}", "add data.a added; remove binaryData.a exclusive"),
		over("Recreate", deployment, "", "strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}}", "strategy: {type: Recreate}", "change strategy.type changed; remove strategy.rollingUpdate wrong-type"),
		over("Recreate by hand", deployment, "", "strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxSurge: 1}}", "add strategy.rollingUpdate.maxSurge added; remove strategy.type wrong-type"),
		over("OnDelete", kindOf("apps/v1", "StatefulSet", "spec: {updateStrategy: {%s}}"), "", "type: RollingUpdate, rollingUpdate: {partition: 0}", "type: OnDelete", "change updateStrategy.type changed; remove updateStrategy.rollingUpdate wrong-type"),
		over("node ports", service, "type: NodePort, ports: [{port: 1}]", "type: NodePort, externalTrafficPolicy: Cluster, ports: [{port: 1, nodePort: 30000}]", "ports: [{port: 1}]",
			"remove type recorded-base; remove ports[1/TCP].nodePort wrong-type; remove externalTrafficPolicy wrong-type"),
		over("alias dropped", podSpec, "serviceAccountName: a", "serviceAccountName: a, serviceAccount: a", "", "remove serviceAccountName recorded-base; remove serviceAccount alias"),
		over("alias emptied", podSpec, "serviceAccountName: a", "serviceAccountName: a, serviceAccount: a", "serviceAccountName: ''", "change serviceAccountName changed; remove serviceAccount alias"),
		over("the old name changes", podSpec, "serviceAccount: a", "serviceAccountName: a, serviceAccount: a", "serviceAccount: b", "change serviceAccount changed; remove serviceAccountName alias"),
		over("pull policy", container, "image: 'a:1'", "image: 'a:1', imagePullPolicy: IfNotPresent", "image: 'a:latest'", "change image changed; remove imagePullPolicy stale-default"),
		{name: "a Pod's pull policy cannot change", kind: kindOf("v1", "Pod", "spec: {containers: [{name: app, %s}]}"), base: "image: 'a:1'",
			live: "image: 'a:1', imagePullPolicy: IfNotPresent", desired: "image: a", want: "image: a, imagePullPolicy: IfNotPresent", fields: "change image changed"},
		{name: "policy types that someone chose", kind: policy, base: "egress: [{}]", live: "egress: [{}], policyTypes: [Ingress, Egress]", desired: "podSelector: {}",
			want: "policyTypes: [Ingress, Egress]", fields: "remove egress recorded-base", setup: editedBy("ann", `{"f:spec": {"f:policyTypes": {}}}`)},
		over("policy types", policy, "", "policyTypes: [Ingress]", "egress: [{}]", "add egress added; remove policyTypes stale-default"),
	})
}

func TestNormalisedValuesAreUnchanged(t *testing.T) {
	same := func(name string, kind kind, manifest, live string) story {
		return story{name: name, kind: kind, base: manifest, live: live, desired: manifest, want: "="}
	}
	crd := kindOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {versions: [{name: v1, %s}]}")
	subjects := kindOf("rbac.authorization.k8s.io/v1", "RoleBinding", "subjects: [%s]")
	run(t, []story{
		same("quantities", container, "resources: {limits: {cpu: 1000m, memory: 0.5Gi}, requests: {cpu: 0.5}}", "resources: {limits: {cpu: '1', memory: 512Mi}, requests: {cpu: 500m}}"),
		same("empty values", container, "env: [{name: A, value: ''}], args: [], tty: false, ports: null, imagePullPolicy: ''", "env: [{name: A}], imagePullPolicy: Always, resources: {}"),
		same("claim templates", kindOf("apps/v1", "StatefulSet", "spec: {volumeClaimTemplates: [{%s}]}"), "metadata: {name: d, labels: {}}, spec: {resources: {requests: {storage: 1024Mi}}}",
			"apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: d}, spec: {resources: {requests: {storage: 1Gi}}, volumeMode: Filesystem}, status: {phase: Pending}"),
		same("subjects", subjects, "{kind: User, name: a}, {kind: ServiceAccount, name: b, apiGroup: ''}", "{kind: User, name: a, apiGroup: rbac.authorization.k8s.io}, {kind: ServiceAccount, name: b}"),
		same("base64 in lines", secret, `data: {a: "YWJj\nZGVm"}`, "data: {a: YWJjZGVm}"),
		same("an empty entry", configMap, "data: {a: null}", "data: {a: ''}"),
		same("a CRD", crd, "deprecated: false, schema: {openAPIV3Schema: {required: [], properties: {a: {nullable: false, minimum: 1.0}}}}", "schema: {openAPIV3Schema: {properties: {a: {minimum: 1}}}}"),
		{name: "zero matters in a CRD's limits", kind: crd, base: "schema: {openAPIV3Schema: {}}", live: "schema: {openAPIV3Schema: {}}",
			desired: "schema: {openAPIV3Schema: {minimum: 0}}", want: "schema: {openAPIV3Schema: {minimum: 0}}", fields: "change versions changed"},
		{name: "an edit is no default", kind: subjects, base: "{kind: User, name: a}", live: "{kind: User, name: a, namespace: b}",
			desired: "{kind: User, name: a}", want: "{kind: User, name: a}", fields: "revert subjects reverted"},
	})
}

func TestValuesThatOthersOwn(t *testing.T) {
	scaler := func(leavesZero bool) func(*Input) {
		return func(in *Input) { in.Scaler = &Scaler{Name: "HorizontalPodAutoscaler/x", LeavesZero: leavesZero} }
	}
	hook := func(in *Input) { in.HookEdits = []string{"webhooks[w].failurePolicy"} }
	webhook := kindOf("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "webhooks: [{name: w, %s}]")
	kept := func(name string, kind kind, manifest, live, fields string, setup func(*Input)) story {
		return story{name: name, kind: kind, base: manifest, live: live, desired: manifest, want: "=", fields: fields, setup: setup}
	}
	run(t, []story{
		kept("autoscaled", deployment, "replicas: 1", "replicas: 5", "keep replicas autoscaled", scaler(false)),
		kept("scaled to zero by KEDA", deployment, "replicas: 1", "replicas: 0", "keep replicas autoscaled", scaler(true)),
		{name: "handed to an autoscaler", kind: deployment, base: "replicas: 4", live: "replicas: 4", want: "=", fields: "keep replicas autoscaled", setup: scaler(false)},
		{name: "stuck at zero", kind: deployment, base: "replicas: 2", live: "replicas: 0", desired: "replicas: 2", want: "replicas: 2", fields: "revert replicas reverted", setup: scaler(false)},
		{name: "the chart says zero", kind: deployment, base: "replicas: 2", live: "replicas: 5", desired: "replicas: 0", want: "replicas: 0", fields: "change replicas changed", setup: scaler(true)},
		kept("empty bundle", webhook, "clientConfig: {caBundle: ''}", "clientConfig: {caBundle: YQ==}", "keep webhooks[w].clientConfig.caBundle ca-bundle", nil),
		kept("placeholder bundle", kindOf("apiregistration.k8s.io/v1", "APIService", "spec: {%s}"), "caBundle: Cg==", "caBundle: YQ==", "keep caBundle ca-bundle", nil),
		{name: "the chart's own bundle", kind: widget, base: "caBundle: YQ==", live: "caBundle: YQ==", desired: "caBundle: ''", want: "caBundle: ''", fields: "change caBundle changed"},
		kept("aggregated", kindOf("rbac.authorization.k8s.io/v1", "ClusterRole", "{aggregationRule: {}, %s}"), "rules: []", "rules: [{verbs: [get]}]", "keep rules aggregated", nil),
		kept("certificate", secret, "data: {tls.crt: ''}", "data: {tls.crt: YQ==}", `keep data["tls.crt"] placeholder`, editedBy("kubectl-patch", `{"f:data": {"f:tls.crt": {}}}`)),
		kept("placeholder", configMap, "data: {a: ''}", "data: {a: a}", "keep data.a placeholder", editedBy("operator", `{"f:data": {"f:a": {}}}`)),
		{name: "filled by hand", kind: configMap, base: "data: {a: ''}", live: "data: {a: a}", desired: "data: {a: ''}", want: "data: {a: ''}", fields: "revert data.a reverted", setup: editedBy("kubectl-edit", `{"f:data": {"f:a": {}}}`)},
		kept("assigned", service, "clusterIP: '', ports: [{port: 1, nodePort: null}]", "clusterIP: a, clusterIPs: [a], ports: [{port: 1, nodePort: 30000}]", "", nil),
		kept("grown", kindOf("v1", "PersistentVolumeClaim", "spec: {resources: {requests: {%s}}}"), "storage: 900Mi", "storage: 2Gi", "keep resources.requests.storage grown", nil),
		kept("hook", webhook, "failurePolicy: Ignore", "failurePolicy: Fail", "keep webhooks[w].failurePolicy hook-edit", hook),
		{name: "the chart changes a hook's field", kind: webhook, base: "failurePolicy: Fail", live: "failurePolicy: Fail", desired: "failurePolicy: Ignore", want: "failurePolicy: Ignore", fields: "change webhooks[w].failurePolicy changed", setup: hook},
		{name: "stringData", kind: secret, base: "stringData: {a: a, b: b}", live: "data: {a: YQ==, b: Yg==}", desired: "stringData: {a: c}", want: "data: {a: Yw==}", fields: "change data.a string-data; remove data.b recorded-base"},
	})
}

const widgetCRD = `
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            oneOf: [{required: [git]}, {required: [s3]}]
            x-kubernetes-validations: [{rule: "!(has(self.url) && has(self.ref))"}]
            properties:
              git: {type: string}
              s3: {type: string}
              url: {type: string}
              ref: {type: string}
              tags: {x-kubernetes-list-type: set}
              routes: {items: {properties: {weight: {default: 1}}}}
              ports:
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items: {properties: {protocol: {default: TCP}}}
`

func TestCustomResources(t *testing.T) {
	schema := func(in *Input) { in.Schema = SchemaFromCRD(parse(widgetCRD), "v1") }
	run(t, []story{
		{name: "no schema", kind: widget, base: "a: 1, l: [1]", live: "a: 2, b: 3, l: [1, 2]", desired: "a: 1, l: [1]", want: "a: 1, b: 3, l: [1]", fields: "revert a reverted; revert l reverted; keep b never-ours"},
		{name: "keyed list", kind: widget, setup: schema, base: "ports: [{port: 1}, {port: 2}]", live: "ports: [{port: 1, protocol: TCP}, {port: 1, protocol: UDP}, {port: 2, protocol: TCP}]",
			desired: "ports: [{port: 1, x: 1}]", want: "ports: [{port: 1, protocol: TCP, x: 1}, {port: 1, protocol: UDP}]", fields: "add ports[1/TCP].x schema-key; keep ports[1/UDP] schema-key; remove ports[2/TCP] recorded-base"},
		{name: "set", kind: widget, setup: schema, base: "tags: [a]", live: "tags: [a, b]", desired: "tags: [a]", want: "=", fields: "keep tags[b] schema-key"},
		{name: "defaults", kind: widget, setup: schema, base: "routes: [{to: a}]", live: "routes: [{to: a, weight: 1}]", desired: "routes: [{to: a}]", want: "="},
		{name: "oneOf", kind: widget, setup: schema, live: "git: a", desired: "s3: b", want: "s3: b", fields: "add s3 added; remove git exclusive"},
		{name: "CEL", kind: widget, setup: schema, live: "url: a", desired: "ref: b", want: "ref: b", fields: "add ref added; remove url exclusive"},
		{name: "empty values are values", kind: widget, desired: "a: '', b: [], c: {}, d: false", want: "a: '', b: [], c: {}, d: false", fields: "add a added; add d added; add b added; add c added"},
	})
}
