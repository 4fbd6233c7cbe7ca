// What a process has used so far, as the kernel counts it.
import { readFile } from 'node:fs/promises';

/** Linux gives these times in hundredths of a second, whatever its own tick. */
const TICK = 10;

async function readProc(pid: number | undefined, file: string): Promise<string> {
  if (process.platform !== 'linux') throw new Error('memory and CPU time are read from /proc, which only Linux has');
  return readFile(`/proc/${pid}/${file}`, 'utf8');
}

/** The peak resident size, in MB. */
export async function peakMemoryOf(pid: number | undefined): Promise<number> {
  const kilobytes = /^VmHWM:\s*(\d+) kB/m.exec(await readProc(pid, 'status'))?.[1];
  if (kilobytes === undefined) throw new Error(`the process ${pid} has ended`);
  return Number(kilobytes) / 1024;
}

/** Milliseconds of user and system time, over all its threads. */
export async function cpuTimeOf(pid: number | undefined): Promise<number> {
  const stat = await readProc(pid, 'stat');
  // The program's name may hold spaces, so the fields are counted from its end.
  const [user, system] = stat.slice(stat.lastIndexOf(')')).split(' ').slice(12);
  return (Number(user) + Number(system)) * TICK;
}
