# Generated from src/install for the default settings. For others, use `reroll connect --export`.
apiVersion: v1
kind: Namespace
metadata:
  name: reroll-system
  labels:
    app.kubernetes.io/part-of: reroll
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reroll-updates
  labels:
    app.kubernetes.io/part-of: reroll
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - apps
        apiVersions:
          - "*"
        operations:
          - UPDATE
        resources:
          - deployments
          - statefulsets
          - daemonsets
  matchConditions:
    - name: is-reroll
      expression: has(request.userInfo.groups) && 'reroll' in request.userInfo.groups
  variables:
    - name: workload
      expression: dyn(object)
    - name: workloadBefore
      expression: dyn(oldObject)
    - name: metadata
      expression: variables.workload.metadata
    - name: metadataBefore
      expression: variables.workloadBefore.metadata
    - name: labels
      expression: "('labels' in variables.metadata && variables.metadata['labels'] != null ? variables.metadata['labels'] : dyn({}))"
    - name: labelsBefore
      expression: "('labels' in variables.metadataBefore && variables.metadataBefore['labels'] != null ? variables.metadataBefore['labels'] : dyn({}))"
    - name: annotations
      expression: "('annotations' in variables.metadata && variables.metadata['annotations'] != null ? variables.metadata['annotations'] : dyn({}))"
    - name: annotationsBefore
      expression: "('annotations' in variables.metadataBefore && variables.metadataBefore['annotations'] != null ? variables.metadataBefore['annotations'] : dyn({}))"
    - name: level1
      expression: "('spec' in variables.workload && variables.workload['spec'] != null ? variables.workload['spec'] : dyn({}))"
    - name: level1Before
      expression: "('spec' in variables.workloadBefore && variables.workloadBefore['spec'] != null ? variables.workloadBefore['spec'] : dyn({}))"
    - name: level2
      expression: "('template' in variables.level1 && variables.level1['template'] != null ? variables.level1['template'] : dyn({}))"
    - name: level2Before
      expression: "('template' in variables.level1Before && variables.level1Before['template'] != null ? variables.level1Before['template'] : dyn({}))"
    - name: template
      expression: variables.level2
    - name: templateBefore
      expression: variables.level2Before
    - name: templatePath
      expression: "'spec.template'"
    - name: podMetadata
      expression: "('metadata' in variables.template && variables.template['metadata'] != null ? variables.template['metadata'] : dyn({}))"
    - name: podMetadataBefore
      expression: "('metadata' in variables.templateBefore && variables.templateBefore['metadata'] != null ? variables.templateBefore['metadata'] : dyn({}))"
    - name: podLabels
      expression: "('labels' in variables.podMetadata && variables.podMetadata['labels'] != null ? variables.podMetadata['labels'] : dyn({}))"
    - name: podLabelsBefore
      expression: "('labels' in variables.podMetadataBefore && variables.podMetadataBefore['labels'] != null ? variables.podMetadataBefore['labels'] : dyn({}))"
    - name: podAnnotations
      expression: "('annotations' in variables.podMetadata && variables.podMetadata['annotations'] != null ? variables.podMetadata['annotations'] : dyn({}))"
    - name: podAnnotationsBefore
      expression: "('annotations' in variables.podMetadataBefore && variables.podMetadataBefore['annotations'] != null ? variables.podMetadataBefore['annotations'] : dyn({}))"
    - name: podSpec
      expression: "('spec' in variables.template && variables.template['spec'] != null ? variables.template['spec'] : dyn({}))"
    - name: podSpecBefore
      expression: "('spec' in variables.templateBefore && variables.templateBefore['spec'] != null ? variables.templateBefore['spec'] : dyn({}))"
    - name: podSecurity
      expression: "('securityContext' in variables.podSpec && variables.podSpec['securityContext'] != null ? variables.podSpec['securityContext'] : dyn({}))"
    - name: podSecurityBefore
      expression: "('securityContext' in variables.podSpecBefore && variables.podSpecBefore['securityContext'] != null ? variables.podSpecBefore['securityContext'] : dyn({}))"
    - name: containers
      expression: "('containers' in variables.podSpec && variables.podSpec['containers'] != null ? variables.podSpec['containers'] : dyn([]))"
    - name: containersBefore
      expression: "('containers' in variables.podSpecBefore && variables.podSpecBefore['containers'] != null ? variables.podSpecBefore['containers'] : dyn([]))"
    - name: allowMutatedKeys
      expression: "['cloudwatch.aws.amazon.com/auto-annotate-', 'instrumentation.opentelemetry.io/inject-java', 'instrumentation.opentelemetry.io/inject-nodejs', 'instrumentation.opentelemetry.io/inject-python', 'instrumentation.opentelemetry.io/inject-dotnet']"
    - name: workloadKeys
      expression: |-
        (variables.labels.filter(k, !(k in variables.labelsBefore && variables.labels[k] == variables.labelsBefore[k])) +
        variables.labelsBefore.filter(k, !(k in variables.labels)))
        .filter(k, !(variables.allowMutatedKeys.exists(p, k.startsWith(p)) && !k.matches('\\b(reroll|reloader[.]stakater[.]com|wave[.]pusher[.]com)[/]'))).map(k, 'metadata.labels[' + k + ']') +
        (variables.annotations.filter(k, !(k in variables.annotationsBefore && variables.annotations[k] == variables.annotationsBefore[k])) +
        variables.annotationsBefore.filter(k, !(k in variables.annotations)))
        .filter(k, !(k in ['reroll/record', 'deprecated.daemonset.template.generation'] ||
        variables.allowMutatedKeys.exists(p, k.startsWith(p)) && !k.matches('\\b(reroll|reloader[.]stakater[.]com|wave[.]pusher[.]com)[/]'))).map(k, 'metadata.annotations[' + k + ']')
    - name: podKeys
      expression: |-
        variables.template == variables.templateBefore ? [] :
        (variables.podLabels.filter(k, !(k in variables.podLabelsBefore && variables.podLabels[k] == variables.podLabelsBefore[k])) +
        variables.podLabelsBefore.filter(k, !(k in variables.podLabels)))
        .filter(k, !(variables.allowMutatedKeys.exists(p, k.startsWith(p)) && !k.matches('\\b(reroll|reloader[.]stakater[.]com|wave[.]pusher[.]com)[/]'))).map(k, variables.templatePath + '.metadata.labels[' + k + ']') +
        (variables.podAnnotations.filter(k, !(k in variables.podAnnotationsBefore && variables.podAnnotations[k] == variables.podAnnotationsBefore[k])) +
        variables.podAnnotationsBefore.filter(k, !(k in variables.podAnnotations)))
        .filter(k, !(k == 'reloader.stakater.com/last-reloaded-from' && (!(k in variables.podAnnotations) || (type(variables.podAnnotations[k]) == string && size(variables.podAnnotations[k]) <= 512 && variables.podAnnotations[k].matches('^[{]"type":"(CONFIGMAP|SECRET)","name":"[-.a-z0-9]+","namespace":"[-a-z0-9]+","hash":"[-\\w]+","containerRefs":\\["[-.\\w]*"\\],"observedAt":\\d+[}]$'))) ||
        k == 'wave.pusher.com/config-hash' && (!(k in variables.podAnnotations) || (type(variables.podAnnotations[k]) == string && size(variables.podAnnotations[k]) <= 64 && variables.podAnnotations[k].matches('^[0-9a-f]{64}$'))) ||
        k == 'reroll/restarted-at' && (!(k in variables.podAnnotations) || (type(variables.podAnnotations[k]) == string && size(variables.podAnnotations[k]) <= 24 && variables.podAnnotations[k].matches('^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d([.]\\d{3})?Z$'))) ||
        variables.allowMutatedKeys.exists(p, k.startsWith(p)) && !k.matches('\\b(reroll|reloader[.]stakater[.]com|wave[.]pusher[.]com)[/]'))).map(k, variables.templatePath + '.metadata.annotations[' + k + ']')
    - name: allKeys
      expression: variables.workloadKeys + variables.podKeys
    - name: reservedKeys
      expression: variables.allKeys.filter(k, k.matches('\\b(reroll|reloader[.]stakater[.]com|wave[.]pusher[.]com)[/]'))
    - name: keys
      expression: variables.allKeys.filter(k, !k.matches('\\b(reroll|reloader[.]stakater[.]com|wave[.]pusher[.]com)[/]'))
    - name: workloadFields
      expression: |-
        (variables.metadata.filter(k, !(k in variables.metadataBefore && variables.metadata[k] == variables.metadataBefore[k])) +
        variables.metadataBefore.filter(k, !(k in variables.metadata)))
        .filter(k, !(k in ['labels', 'annotations', 'generation', 'managedFields', 'resourceVersion'])).map(k, 'metadata.' + k) +
        ((variables.workload.filter(k, !(k in variables.workloadBefore && variables.workload[k] == variables.workloadBefore[k])) +
        variables.workloadBefore.filter(k, !(k in variables.workload)))
        .filter(k, !(k in ['spec', 'metadata'])).map(k, '' + k) +
        (variables.level1.filter(k, !(k in variables.level1Before && variables.level1[k] == variables.level1Before[k])) +
        variables.level1Before.filter(k, !(k in variables.level1)))
        .filter(k, !(k in ['template'])).map(k, 'spec.' + k))
    - name: podFields
      expression: |-
        variables.template == variables.templateBefore ? [] :
        (variables.template.filter(k, !(k in variables.templateBefore && variables.template[k] == variables.templateBefore[k])) +
        variables.templateBefore.filter(k, !(k in variables.template)))
        .filter(k, !(k in ['metadata', 'spec'])).map(k, variables.templatePath + '.' + k) +
        (variables.podMetadata.filter(k, !(k in variables.podMetadataBefore && variables.podMetadata[k] == variables.podMetadataBefore[k])) +
        variables.podMetadataBefore.filter(k, !(k in variables.podMetadata)))
        .filter(k, !(k in ['labels', 'annotations'])).map(k, variables.templatePath + '.metadata.' + k) +
        (variables.podSpec.filter(k, !(k in variables.podSpecBefore && variables.podSpec[k] == variables.podSpecBefore[k])) +
        variables.podSpecBefore.filter(k, !(k in variables.podSpec)))
        .filter(k, !(k in ['containers', 'securityContext'])).map(k, variables.templatePath + '.spec.' + k) +
        (variables.podSecurity.filter(k, !(k in variables.podSecurityBefore && variables.podSecurity[k] == variables.podSecurityBefore[k])) +
        variables.podSecurityBefore.filter(k, !(k in variables.podSecurity))).map(k, variables.templatePath + '.spec.securityContext.' + k)
    - name: changedContainers
      expression: |-
        variables.containers.map(c, [c, variables.containersBefore.filter(b, b.name == c.name)[0]])
        .map(p, p[0] != p[1], {'after': dyn(p[0]),
        'before': dyn(p[1]),
        'stamps': dyn(('env' in p[0] && p[0]['env'] != null ? p[0]['env'] : dyn([])).map(e, e.name.startsWith('STAKATER_') && size(e) == 2 && 'value' in e &&
        (type(e.value) == string && size(e.value) <= 40 && e.value.matches('^[0-9a-f]{40}$')) &&
        (type(e.name) == string && size(e.name) <= 272 && e.name.matches('^STAKATER_([A-Z0-9]+_)+(CONFIGMAP|SECRET)$')), e.name)),
        'others': dyn(('env' in p[0] && p[0]['env'] != null ? p[0]['env'] : dyn([])).filter(e, !(e.name.startsWith('STAKATER_') && size(e) == 2 && 'value' in e &&
        (type(e.value) == string && size(e.value) <= 40 && e.value.matches('^[0-9a-f]{40}$')) &&
        (type(e.name) == string && size(e.name) <= 272 && e.name.matches('^STAKATER_([A-Z0-9]+_)+(CONFIGMAP|SECRET)$'))))),
        'othersBefore': dyn(('env' in p[1] && p[1]['env'] != null ? p[1]['env'] : dyn([])).filter(e, !(e.name.startsWith('STAKATER_') && size(e) == 2 && 'value' in e &&
        (type(e.value) == string && size(e.value) <= 40 && e.value.matches('^[0-9a-f]{40}$')) &&
        (type(e.name) == string && size(e.name) <= 272 && e.name.matches('^STAKATER_([A-Z0-9]+_)+(CONFIGMAP|SECRET)$')))))})
    - name: containerFields
      expression: |-
        variables.template == variables.templateBefore ? [] :
        variables.containers.map(c, c.name) != variables.containersBefore.map(c, c.name) ? [variables.templatePath + '.spec.containers'] :
        variables.changedContainers.map(c, ((c.after.filter(k, !(k in c.before && c.after[k] == c.before[k])) +
        c.before.filter(k, !(k in c.after)))
        .filter(k, !(k in ['env', 'securityContext'])) +
        (('securityContext' in c.after && c.after['securityContext'] != null ? c.after['securityContext'] : dyn({})).filter(k, !(k in ('securityContext' in c.before && c.before['securityContext'] != null ? c.before['securityContext'] : dyn({})) && ('securityContext' in c.after && c.after['securityContext'] != null ? c.after['securityContext'] : dyn({}))[k] == ('securityContext' in c.before && c.before['securityContext'] != null ? c.before['securityContext'] : dyn({}))[k])) +
        ('securityContext' in c.before && c.before['securityContext'] != null ? c.before['securityContext'] : dyn({})).filter(k, !(k in ('securityContext' in c.after && c.after['securityContext'] != null ? c.after['securityContext'] : dyn({}))))).map(k, 'securityContext.' + k) +
        ((c.others == c.othersBefore ||
        c.others == c.othersBefore.filter(e, !(e.name.startsWith('STAKATER_') && e.name in c.stamps) || e in c.others)) ? [] : ['env']))
        .map(k, string(variables.templatePath + '.spec.containers[' + c.after.name + '].' + k)).join(' '))
        .join(' ').split(' ').filter(path, path != '')
    - name: fields
      expression: variables.workloadFields + variables.podFields + variables.containerFields + variables.reservedKeys
    - name: keysRanks
      expression: |-
        size(variables.keys) > 50 ? [0, 1, 2, 3] :
        variables.keys.map(a, size(variables.keys.filter(b, b < a)))
    - name: fieldsRanks
      expression: |-
        size(variables.fields) > 50 ? [0, 1, 2, 3] :
        variables.fields.map(a, size(variables.fields.filter(b, b < a)))
  validations:
    - expression: size(variables.keys) + size(variables.fields) == 0
      messageExpression: |-
        'Reroll may change only its record and stamps. The likely cause is a mutating webhook.' +
        (size(variables.fields) == 0 ? '' : ' The setting unconfinedNamespaces would allow the change of ' +
        [0, 1, 2, 3].map(i, i in variables.fieldsRanks, string(variables.fields[variables.fieldsRanks.indexOf(i)])).join(', ') +
        (size(variables.fields) > 4 ? ' and ' + string(size(variables.fields) - 4) + ' more' : '') + '.') +
        (size(variables.keys) == 0 ? '' : ' The setting allowMutatedKeys would allow the change of ' +
        [0, 1, 2, 3].map(i, i in variables.keysRanks, string(variables.keys[variables.keysRanks.indexOf(i)])).join(', ') +
        (size(variables.keys) > 4 ? ' and ' + string(size(variables.keys) - 4) + ' more' : '') + '.')
      message: Reroll may change only its record and stamps. The likely cause is a mutating webhook. See the settings allowMutatedKeys and unconfinedNamespaces.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reroll-updates
  labels:
    app.kubernetes.io/part-of: reroll
spec:
  policyName: reroll-updates
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reroll-creates
  labels:
    app.kubernetes.io/part-of: reroll
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - "*"
        operations:
          - CREATE
        resources:
          - secrets
          - configmaps
      - apiGroups:
          - batch
        apiVersions:
          - "*"
        operations:
          - CREATE
        resources:
          - jobs
  matchConditions:
    - name: is-reroll
      expression: has(request.userInfo.groups) && 'reroll' in request.userInfo.groups
  validations:
    - expression: |-
        request.resource.resource != 'secrets' ||
        request.namespace == 'reroll-system' && object.metadata.name == 'reroll-key' && dyn(object).type == 'Opaque'
      message: Reroll may create no Secret but the Opaque reroll-system/reroll-key
      reason: Forbidden
    - expression: |-
        request.resource.resource != 'configmaps' ||
        request.namespace == 'reroll-system' && object.metadata.name in ['reroll-heartbeat', 'reroll-feed']
      message: Reroll may create no ConfigMap but reroll-heartbeat and reroll-feed in reroll-system
      reason: Forbidden
    - expression: |-
        request.resource.resource != 'jobs' ||
        'reroll/run-of' in ('labels' in dyn(object).metadata && dyn(object).metadata['labels'] != null ? dyn(object).metadata['labels'] : dyn({}))
      message: a Job that Reroll creates must carry the label reroll/run-of
      reason: Forbidden
    - expression: |-
        request.resource.resource != 'jobs' ||
        !(request.namespace in ['reroll-system', 'kube-system'])
      message: Reroll may create no Job in reroll-system, in ignoreNamespaces, or in kube-system unless the setting namespaces lists it
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reroll-creates
  labels:
    app.kubernetes.io/part-of: reroll
spec:
  policyName: reroll-creates
  validationActions:
    - Deny
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reroll-state
  namespace: reroll-system
  labels:
    app.kubernetes.io/part-of: reroll
rules:
  - apiGroups:
      - ""
    resources:
      - secrets
    resourceNames:
      - reroll-key
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - configmaps
    resourceNames:
      - reroll-heartbeat
      - reroll-feed
    verbs:
      - get
      - patch
  - apiGroups:
      - ""
    resources:
      - secrets
      - configmaps
      - events
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
      - list
      - create
      - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reroll-state
  namespace: reroll-system
  labels:
    app.kubernetes.io/part-of: reroll
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: reroll-state
subjects:
  - kind: Group
    name: reroll
    apiGroup: rbac.authorization.k8s.io
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reroll
  labels:
    app.kubernetes.io/part-of: reroll
rules:
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - get
      - list
  - apiGroups:
      - apps
    resources:
      - deployments
      - statefulsets
      - daemonsets
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - apps
    resources:
      - replicasets
      - controllerrevisions
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
      - list
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reroll
  labels:
    app.kubernetes.io/part-of: reroll
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: reroll
subjects:
  - kind: Group
    name: reroll
    apiGroup: rbac.authorization.k8s.io
