import { pipeline } from 'node:stream';
import { connect, createServer, type TLSSocket } from 'node:tls';
import type { ControlPlane } from '../../src/local/control-plane.ts';
import { listen, LOOPBACK } from '../../src/local/loopback.ts';

/**
 * A server in front of a control plane. Watches come by HTTP/2 and go straight to the API server, since the proxy would
 * put them on HTTP/1.1. All other requests go to the proxy.
 */
export async function startRelay({ server, certificate }: ControlPlane, proxy: { server: string }) {
  const { ca, cert, key } = certificate;
  const sockets = new Set<TLSSocket>();
  const relay = createServer({ cert, key, ALPNProtocols: ['h2', 'http/1.1'], noDelay: true }, (socket) => {
    const protocol = socket.alpnProtocol || 'http/1.1';
    const port = Number(new URL(protocol === 'h2' ? server : proxy.server).port);
    const upstream = connect({ host: LOOPBACK, port, ca, ALPNProtocols: [protocol] }).setNoDelay();
    sockets.add(socket);
    pipeline(socket, upstream, socket, () => sockets.delete(socket));
  });

  return {
    address: { server: `https://${LOOPBACK}:${await listen(relay)}` },
    /** Gives the number of connections that it cut. */
    cutWatches: (): number =>
      [...sockets].filter(({ alpnProtocol }) => alpnProtocol === 'h2').map((socket) => socket.destroy()).length,
    stop(this: void): void {
      relay.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
