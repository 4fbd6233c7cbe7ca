import { randomUUID } from 'node:crypto';
import { AUDIT_VERSION } from '../src/audit/batch.ts';
import { FIRST_CLUSTER, type Stack } from '../src/local/stack.ts';
import recorded from '../test/fixtures/audit-batch.json' with { type: 'json' };
import { openBareClient } from './bare-client.ts';

const NAMESPACES = 20;

export const eventList = (items: readonly unknown[]): string =>
  JSON.stringify({ kind: 'EventList', apiVersion: AUDIT_VERSION, items });

/** The worst-case batch: every event is a relevant write, each to a different ConfigMap. */
export function batchOfWrites(size: number): string {
  const patch = recorded.items.find(({ verb, objectRef }) => verb === 'patch' && objectRef?.resource === 'configmaps');
  return eventList(
    Array.from({ length: size }, (_, at) => {
      const [namespace, name] = [`team-${at % NAMESPACES}`, `app-${at}`];
      const requestURI = `/api/v1/namespaces/${namespace}/configmaps/${name}?fieldManager=kubectl-patch`;
      return { ...patch, auditID: randomUUID(), requestURI, objectRef: { ...patch?.objectRef, namespace, name } };
    }),
  );
}

/** Posts to ingest as an API server does. */
export function openAuditClient({ file, plane }: Stack) {
  const { auditUrl = '', auditToken = '' } = file.clusters.find(({ id }) => id === FIRST_CLUSTER) ?? {};
  const client = openBareClient(auditUrl, plane().certificate.ca, auditToken);
  return {
    post: (body: string) => client.send({ method: 'POST', path: '', body }),
    [Symbol.dispose]: client[Symbol.dispose],
  };
}
