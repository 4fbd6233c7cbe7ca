import type { Check } from '../model/probe.ts';

export type Finding = Omit<Check, 'name'>;
export type Advice = Pick<Check, 'fix' | 'command'>;

export const passed = (message: string): Finding => ({ result: 'ok', message });
export const warning = (message: string, advice: Advice): Finding => ({ result: 'warning', message, ...advice });
export const failed = (message: string, advice: Advice): Finding => ({ result: 'failed', message, ...advice });

export const connectAgain = (id: string, fix: string): Advice => ({ fix, command: `connect ${id}` });
