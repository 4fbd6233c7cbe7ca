import { describe, expect } from 'vitest';
import { templateDigest } from '../../src/model/workload-record.ts';
import { reroll } from '../support/cli.ts';
import { test, until } from '../support/e2e.ts';
import { recordOf } from '../support/objects.ts';
import { eventsCome, expectRollouts, installWeb, watchObject } from '../support/scenes.ts';
import {
  actsAsCloudWatch,
  CLOUDWATCH_ANNOTATIONS,
  setsLabel,
  setsSeccompProfile,
  startWebhook,
} from '../support/webhook.ts';

async function admissionChecks({ cluster, stack }) {
  const { stdout } = await reroll(['check', cluster, '--local', stack.dir, '-o', 'json']);
  return JSON.parse(stdout).checks.filter(({ name }) => name === 'admission');
}

const CASES = [
  {
    mutate: setsLabel,
    setting: 'allowMutatedKeys',
    field: 'metadata.labels[team]',
    value: () => ['team'],
    mutated: { metadata: { labels: { team: 'shop' } } },
  },
  {
    mutate: setsSeccompProfile,
    setting: 'unconfinedNamespaces',
    field: 'spec.template.spec.securityContext.seccompProfile',
    value: (ns) => [ns.name],
    mutated: { spec: { template: { spec: { securityContext: { seccompProfile: { type: 'RuntimeDefault' } } } } } },
  },
];

describe.concurrent('a mutating webhook', () => {
  test("that acts as the CloudWatch add-on's lets a change roll once, on default settings", async ({
    ns,
    onTestFinished,
  }) => {
    const { config, web } = await installWeb(ns);
    onTestFinished(await startWebhook(ns, web, actsAsCloudWatch));
    // The pass that restarts, and not only a later one, must record the template that the webhook made.
    const recordedTemplates = [];
    const noteTemplate = ({ verdict, template }) => verdict === 'restart' && recordedTemplates.push(template);
    onTestFinished(await watchObject(ns, web, (live) => noteTemplate(recordOf(live))));
    await ns.edit(config, { value: 'b' });
    await expectRollouts(ns, web, 1);
    expect((await ns.get(web)).spec.template.metadata.annotations).toEqual(CLOUDWATCH_ANNOTATIONS);
    expect(await ns.events(web, 'WriteRefused')).toEqual([]);
    expect(recordedTemplates).toContain(templateDigest((await ns.get(web)).spec.template));
  });

  test.for(CASES)(
    'that sets $field is named by check and the Event, and $setting lets the change roll once',
    async ({ mutate, setting, field, value, mutated }, { namespace, onTestFinished }) => {
      const ns = await namespace({ settings: { quietPeriod: '0s' } });
      const { config, web } = await installWeb(ns);
      onTestFinished(await startWebhook(ns, web, mutate));
      const denial = expect.stringContaining(
        `The likely cause is a mutating webhook. The setting ${setting} would allow the change of ${field}.`,
      );

      expect(await admissionChecks(ns)).toMatchObject([{ result: 'ok' }, { result: 'failed', message: denial }]);
      await ns.edit(config, { value: 'b' });
      expect(await eventsCome(ns, web, 'WriteRefused')).toContainEqual(denial);
      expect(await ns.rollouts(web)).toBe(0);

      await ns.configure({ [setting]: value(ns) });
      await until('check to pass', async () => (await admissionChecks(ns)).every(({ result }) => result === 'ok'));
      await ns.sweep();
      await expectRollouts(ns, web, 1);
      expect(await ns.get(web)).toMatchObject(mutated);
    },
  );
});
