// `reroll wait` in the middle of a history. It may succeed only if no pod has missed a write from before it began.
import * as fc from 'fast-check';
import { stateOfRequest } from '../../src/cli/wait/request.ts';
import { outcomeOf } from '../../src/decision/queries.ts';
import { MINUTE } from '../../src/model/duration.ts';
import { REQUEST_MANAGER, REQUESTED_AT } from '../../src/model/names.ts';
import { toWorkload } from '../../src/model/workload.ts';
import { histories } from './arbitraries.ts';
import { whyCalledCurrent } from './may-miss.ts';
import { staleThroughout } from './oracle.ts';
import { run } from './run.ts';

const [POLL, TIMEOUT] = [500, 10 * MINUTE];

export const historiesWithWait = fc
  .tuple(histories, fc.nat(), fc.constantFrom(0, 300, 2000, 30_000))
  .map(([history, place, after]) => ({
    ...history,
    steps: history.steps.toSpliced(1 + (place % (history.steps.length || 1)), 0, { do: 'wait', after }),
  }));

function startWait(workload, findings) {
  const { world } = workload;
  const at = world.clock.now;
  let [request, isAnswered, seen] = [undefined, false, undefined];

  function poll() {
    if (!request) {
      const { annotations, uid } = workload.object.metadata;
      const asked = { ...annotations, [REQUESTED_AT]: String(world.clock.now) };
      workload.write(REQUEST_MANAGER, asked, workload.object.spec.template);
      request = { uid, record: toWorkload(workload.kind, workload.object).target.record };
    } else if (seen !== workload.object) {
      const now = toWorkload(workload.kind, (seen = workload.object));
      const state = stateOfRequest(request, now);
      isAnswered ||= state === 'answered';
      if (state === 'lost' && !isAnswered) request = undefined;
      const outcome = isAnswered ? outcomeOf(now).state : 'waiting';
      if (outcome !== 'waiting' && outcome !== 'rolling') return end(outcome);
    }
    return world.clock.now - at < TIMEOUT ? void world.clock.after(POLL, poll) : end('at its timeout');
  }

  function end(outcome) {
    world.log(`  wait for ${workload.name} ends ${outcome}`);
    findings.push(`wait ends ${outcome}`);
    for (const stale of outcome === 'current' ? staleThroughout(workload, { at }) : [])
      findings.push(`wait succeeds over a stale pod: ${whyCalledCurrent(stale) ?? 'no named case'}`);
  }
  poll();
}

export async function runWithWait(history) {
  const findings = [];
  const wait = ({ namespace }) => {
    for (const workload of namespace.workloads.values()) if (workload.managed) startWait(workload, findings);
  };
  const result = await run(history, { wait });
  // A request ends the quiet period, and with it the chance that a release makes the restart needless.
  const others = result.findings.filter((finding) => !finding.startsWith('needless restart'));
  return { ...result, findings: [...others, ...new Set(findings)] };
}
