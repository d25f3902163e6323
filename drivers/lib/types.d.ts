// What the shared code needs of a vendor's service. docs/drivers.md describes the requests.

export interface Contract {
  identity: "caller" | { uid?: number; gid?: number };
  filesystem: { writable_paths: string[]; output_allowlist?: string[] };
  network: {
    mode: "deny" | "allowlist" | "open";
    allowed_domains: string[];
    allowed_cidrs?: (string | { cidr: string; ports?: number[] })[];
    inbound: "deny" | "allow";
  };
  resources: { cpu_millis?: number; memory_mb?: number; wall_time_seconds?: number; output_bytes?: number };
  credentials: { name?: string; audience?: unknown }[];
  cleanup: { retain_outputs_only: boolean };
}

export interface Upload {
  source: string;
  destination: string;
  writable: boolean;
}

// Each verb has only some of these.
export interface Request extends Upload {
  protocol: number;
  id: string;
  handle?: string;
  contract: Contract;
  expires_after_seconds: number;
  workspace: string;
  uploads: Upload[];
  command: string[];
  cwd: string;
  result: string;
  port: number;
}

export interface Entry {
  path: string;
  size: number;
}

export interface Job {
  // Its exit status.
  ended: Promise<number>;
  kill(): Promise<unknown>;
}

export interface Cell {
  // The job's user, as `chown` takes it.
  owner: string;
  // As root, with the folders on the way.
  write(files: { path: string; data: Blob }[]): Promise<unknown>;
  // A failure is an error.
  runAsRoot(script: string): Promise<unknown>;
  start(script: string, cwd: string, print: (stream: "stdout" | "stderr", text: string) => void): Promise<Job>;
  // The regular files at this path or below it. No link is followed.
  list(path: string): Promise<Entry[]>;
  read(path: string): Promise<Uint8Array>;
}

export interface Service {
  // The answer to `describe`, without what the shared code adds.
  description: { features: string[]; [key: string]: unknown };
  // Every verb but `describe`, the uploads, `exec` and `download`.
  verbs: Record<string, (request: Request) => Promise<object | void>>;
  open(request: Request): Promise<Cell>;
  isRateLimit(error: unknown): boolean;
}
