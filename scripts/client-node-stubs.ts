/** The bundles have this in place of the imports of `KubeConfig` that build.ts names. No bundler can shake a class. */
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
