export interface Peer {
  name: string;
  /** For `sh`. It finds its cluster through `KUBECONFIG`. */
  command: string;
}

/** What one run of the benchmark is to do. */
export interface Plan {
  dir: string;
  peers: readonly Peer[];
  /** How many times a timing is repeated. */
  runs: number;
  /** Milliseconds to wait for a peer's last patch. */
  timeout: number;
  /** A count at full size, as `--scale` leaves it. */
  scaled: (count: number) => number;
  signal: AbortSignal;
  progress: (text: string) => void;
}
