import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { DescribeParametersCommand, SSMClient } from '@aws-sdk/client-ssm';
import { awsTools } from './aws-tools.ts';

/** moto loads a service at its first request. For SSM that can take longer than Reroll waits for an answer. */
async function loadSsm(endpoint) {
  const client = new SSMClient({ endpoint });
  await client.send(new DescribeParametersCommand({}));
  client.destroy();
}

/** An empty AWS on loopback. */
export async function startMoto(env = {}) {
  const { python } = await awsTools();
  const child = spawn(python, ['-m', 'moto.server', '--host', '127.0.0.1', '--port', '0'], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(child, 'exit');
  const endpoint = await new Promise((resolve, reject) => {
    let last = '';
    createInterface({ input: child.stderr }).on('line', (line) => {
      const [, url] = /Running on (http:\S+)/.exec((last = line)) ?? [];
      if (url) resolve(url);
    });
    exited.then(() => reject(new Error(`moto ended: ${last}`)), reject);
  });
  await loadSsm(endpoint);
  return {
    endpoint,
    stop: async () => {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
