import { MINUTE } from '../../model/duration.ts';
import { settled } from '../settled.ts';
import type { Stack } from '../stack.ts';
import { until } from '../until.ts';
import { NAMESPACE, openShop, WORKLOADS } from './shop.ts';

export interface Narrator {
  step: (text: string) => void;
  /** Prints an outcome that has been verified. */
  outcome: (text: string) => void;
}

const formatCounts = (counts: readonly number[]) =>
  WORKLOADS.map(({ kind, name }, at) => `${kind.toLowerCase()}/${name} ${counts[at]}`).join(', ');

/** Runs the demo on a stack. Throws at the first wrong outcome. */
export async function tellStory(stack: Stack, { step, outcome }: Narrator, signal: AbortSignal): Promise<void> {
  const shop = openShop(stack.plane().api);
  const waitOptions = { signal, timeout: MINUTE };
  const scope = { namespace: NAMESPACE };

  async function expectPods(greeting: string, rollouts: number): Promise<void> {
    await until(`pods that saw greeting=${greeting}`, () => shop.runsWith(greeting), waitOptions);
    await settled(stack, { ...scope, ...waitOptions });
    const counts = await shop.rollouts();
    if (counts.some((count) => count !== rollouts))
      throw new Error(`expected ${rollouts} rollouts each, but found ${formatCounts(counts)}`);
    outcome(`every pod started with greeting=${greeting}; rollouts so far: ${formatCounts(counts)}`);
  }

  step('Install a Deployment, a DaemonSet and a StatefulSet, annotated reloader.stakater.com/auto, that read one key');
  await shop.install({ greeting: 'hello', footer: 'one' });
  await expectPods('hello', 0);

  step('Edit that key: all three roll');
  const before = stack.queue.sent(scope).length;
  await shop.patchConfig({ data: { greeting: 'bonjour' } });
  const { body } = await until('a notice', () => stack.queue.sent(scope)[before], waitOptions);
  outcome(`the audit webhook reached ingest, which queued ${body}`);
  await expectPods('bonjour', 1);
  const event = await until('an Event', async () => (await shop.restartEvents())[0], waitOptions);
  outcome(`reconcile left an Event on deployment/web: ${event}`);

  step('Edit a label, and a key that nobody reads: nothing rolls');
  await shop.patchConfig({ metadata: { labels: { team: 'checkout' } } });
  await shop.patchConfig({ data: { footer: 'two' } });
  await expectPods('bonjour', 1);

  step('Edit the key three times in a row: one rollout, to the last value');
  for (const greeting of ['hola', 'ciao', 'hej']) await shop.patchConfig({ data: { greeting } });
  await expectPods('hej', 2);

  step('Put a broken message on the queue: it is set aside, with the reason');
  const broken = '{"version":1,"scope":"galaxy"}';
  await stack.queue.send(broken);
  const isBroken = (letter: { body: string }) => letter.body === broken;
  const letter = await until(
    'the dead letter',
    async () => (await stack.queue.deadLetters()).find(isBroken),
    waitOptions,
  );
  if (Object.keys(letter.attributes).length === 0) throw new Error('the dead letter has no reason');
  outcome(`the dead-letter queue holds it: ${Object.values(letter.attributes).join(', ')}`);
}
