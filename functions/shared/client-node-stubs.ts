/**
 * The bundles have this in place of what `KubeConfig` imports for YAML, OIDC, the old GCP and Azure providers, SOCKS and
 * the generated API classes. A registry entry can ask for none of these, and no bundler can shake them out of a class.
 */
function leftOut(): never {
  throw new Error('this part of @kubernetes/client-node is left out of the bundle: see scripts/build.ts');
}

export {
  leftOut as Agent,
  leftOut as createConfiguration,
  leftOut as customFetch,
  leftOut as discovery,
  leftOut as JSONPath,
  leftOut as load,
  leftOut as ProxyAgent,
  leftOut as refreshTokenGrant,
  leftOut as ServerConfiguration,
  leftOut as SocksClient,
  leftOut as SocksProxyAgent,
};
