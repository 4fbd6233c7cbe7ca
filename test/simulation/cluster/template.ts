/** The ways in which a pod may read a source. No `keys` means all of them. */
export const READS = {
  whole: { required: [] },
  optional: {},
  a: { keys: ['a'], required: ['a'] },
  'a and optional b': { keys: ['a', 'b'], required: ['a'] },
};

/** What a pod gets of a source. */
export function view(how, data) {
  const { keys = Object.keys(data ?? {}).sort() } = READS[how];
  return keys.flatMap((key) => (data?.[key] === undefined ? [] : [`${key}=${data[key]}`])).join();
}

export function canStart(how, data) {
  const { required } = READS[how];
  return required === undefined || (data !== undefined && required.every((key) => key in data));
}

/** `reads` maps the ids of sources to keys of `READS`. The template carries it in `args`, for the simulated nodes. */
export function templateOf(name, { image, reads }) {
  const [env, envFrom] = [[], []];
  for (const [id, how] of Object.entries(reads)) {
    const [kind, source] = id.split('/');
    const field = kind === 'secret' ? 'secret' : 'configMap';
    const { keys, required } = READS[how];
    if (!keys) envFrom.push({ [`${field}Ref`]: { name: source, optional: !required } });
    for (const key of keys ?? []) {
      const reference = { name: source, key, optional: !required.includes(key) };
      env.push({ name: `${source}_${key}`, valueFrom: { [`${field}KeyRef`]: reference } });
    }
  }
  const container = { name: 'main', image: `app:${image}`, args: Object.entries(reads).flat(), envFrom };
  return {
    metadata: { labels: { app: name } },
    spec: { containers: [env.length ? { ...container, env } : container] },
  };
}

/** Pods of this image start, and never get Ready. */
export const BROKEN = 'broken';
export const isBroken = (template) => template.spec.containers[0].image === `app:${BROKEN}`;

export function readsOf(template) {
  const { args } = template.spec.containers[0];
  return Object.fromEntries(args.flatMap((id, index) => (index % 2 === 0 ? [[id, args[index + 1]]] : [])));
}

/** The template for a new manifest, with what others have added to the live one, as `apply` and Helm keep it. */
export function keepingStamps(template, live) {
  const stamps = live.spec.containers[0].env?.filter(({ value }) => value !== undefined) ?? [];
  const [container] = template.spec.containers;
  const env = [...(container.env ?? []), ...stamps];
  return { metadata: live.metadata, spec: { containers: [env.length > 0 ? { ...container, env } : container] } };
}
