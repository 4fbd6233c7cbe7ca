import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { build, type BuildOptions, type OutputFile, type Plugin } from 'esbuild';

const ROOT = join(import.meta.dirname, '..');

const COMMON = {
  absWorkingDir: ROOT,
  bundle: true,
  platform: 'node',
  target: 'node24',
  format: 'esm',
  write: false,
} satisfies BuildOptions;

/**
 * Left as imports, all of Node's modules that a bundle names would load at its start, even for code that never runs,
 * and with every lazy export: that of `node:http` brings all of undici.
 */
const lazyBuiltins: Plugin = {
  name: 'lazy-builtins',
  setup(bundler) {
    bundler.onResolve({ filter: /^[a-z]/ }, ({ path }) =>
      isBuiltin(path) ? { path, namespace: 'builtin' } : undefined,
    );
    bundler.onLoad({ filter: /^/, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`,
    }));
  },
};

/** Leaves `KubeConfig` what a registry entry can ask of it: certificates, tokens and an HTTP proxy. */
const clientNodeStubs: Plugin = {
  name: 'client-node-stubs',
  setup(bundler) {
    const filter = /^(undici|js-yaml|openid-client|jsonpath-plus|socks|socks-proxy-agent|\.\/gen\/index\.js)$/;
    bundler.onResolve({ filter }, ({ importer }) =>
      importer.includes(join('@kubernetes', 'client-node'))
        ? { path: join(ROOT, 'functions/shared/client-node-stubs.ts') }
        : undefined,
    );
  },
};

/** Writes by atomic rename, so that a stack starting during another build never reads half a file. */
async function save({ path, contents }: OutputFile): Promise<void> {
  const existing = await readFile(path).catch(() => undefined);
  if (existing?.equals(contents)) return;
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents);
  await rename(draft, path);
}

/** Bundles each `functions/NAME.ts` for `dist/functions/NAME/index.mjs`, in memory. */
export async function bundleFunctions() {
  const files = await readdir(join(ROOT, 'functions'));
  const names = files.filter((file) => file.endsWith('.ts')).map((file) => basename(file, '.ts'));
  return build({
    ...COMMON,
    metafile: true,
    entryPoints: names.map((name) => ({ in: `functions/${name}.ts`, out: `${name}/index` })),
    outdir: 'dist/functions',
    outExtension: { '.js': '.mjs' },
    // The SDK's ES modules shake down to a fraction of its CommonJS build.
    mainFields: ['module', 'main'],
    alias: { '@aws-sdk/credential-provider-node': './functions/shared/aws-credentials.ts' },
    // Names stay, so that a stack trace in the logs can be read without a source map.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    plugins: [clientNodeStubs, lazyBuiltins],
  });
}

export async function buildFunctions(): Promise<void> {
  const { outputFiles } = await bundleFunctions();
  await Promise.all(outputFiles.map(save));
}

/** Builds the CLI to `dist/cli`, since Node runs no TypeScript from an installed package. */
export async function buildCli(): Promise<void> {
  const { outputFiles } = await build({
    ...COMMON,
    entryPoints: { main: 'src/cli/main.ts', runtime: 'src/local/functions/runtime.js' },
    outdir: 'dist/cli',
    packages: 'external',
    splitting: true,
  });
  await Promise.all(outputFiles.map(save));
  const current = new Set(outputFiles.map(({ path }) => basename(path)));
  const outdated = (await readdir(join(ROOT, 'dist/cli'))).filter((name) => name.endsWith('.js') && !current.has(name));
  await Promise.all(outdated.map((name) => rm(join(ROOT, 'dist/cli', name), { force: true })));
}

if (import.meta.main)
  await Promise.all([buildFunctions(), process.argv.includes('--functions') ? undefined : buildCli()]);
