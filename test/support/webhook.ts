import { isDeepStrictEqual } from 'node:util';
import { until } from '../../src/local/until.ts';
import { certificate, serve } from './http.ts';
import { uniqueName } from './namespace.ts';

/** It replaces all labels, and so also the one with which `check` tries the policy. */
export const setsLabel = () => [{ op: 'add', path: '/metadata/labels', value: { team: 'shop' } }];

export const setsSeccompProfile = () => [
  { op: 'add', path: '/spec/template/spec/securityContext/seccompProfile', value: { type: 'RuntimeDefault' } },
];

export const CLOUDWATCH_ANNOTATIONS = Object.fromEntries(
  ['java', 'nodejs', 'python', 'dotnet'].flatMap((language) => [
    [`instrumentation.opentelemetry.io/inject-${language}`, 'true'],
    [`cloudwatch.aws.amazon.com/auto-annotate-${language}`, 'true'],
  ]),
);

/** As `pkg/instrumentation/auto/monitor.go` of aws/amazon-cloudwatch-agent-operator: only when the template changes. */
export function actsAsCloudWatch({ object: { spec }, oldObject }) {
  if (isDeepStrictEqual(spec.template, oldObject.spec.template)) return [];
  const value = { ...spec.template.metadata.annotations, ...CLOUDWATCH_ANNOTATIONS };
  return [{ op: 'add', path: '/spec/template/metadata/annotations', value }];
}

/**
 * A real mutating webhook for the updates of Deployments in the namespace of `workload`, which must exist. `mutate` gets
 * the admission request and gives a JSON Patch. Resolves once it is in force, with a function that removes it.
 */
export async function startWebhook(admin, workload, mutate) {
  const tls = await certificate();
  const server = await serve(({ body }) => {
    const { apiVersion, kind, request } = JSON.parse(body);
    const patch = btoa(JSON.stringify(mutate(request)));
    const response = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch };
    return [200, { apiVersion, kind, response }, { 'content-type': 'application/json' }];
  }, tls);
  const { namespace } = (await admin.get(workload)).metadata;
  const configuration = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: uniqueName('webhook') },
    webhooks: [
      {
        name: 'mutate.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        timeoutSeconds: 30,
        clientConfig: { url: server.url, caBundle: btoa(tls.cert) },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [{ apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['deployments'] }],
      },
    ],
  };
  await admin.create(configuration);
  const isCalled = async () => {
    const before = server.requests.length;
    await admin.patch(workload, {}, { dryRun: 'All' });
    return server.requests.length > before;
  };
  await until('the webhook to be in force', isCalled);
  return async () => {
    await admin.remove(configuration);
    await until('the webhook to be gone', async () => !(await isCalled()));
    server.stop();
  };
}
