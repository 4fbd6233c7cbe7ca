export type Folder = 'clusters' | 'credentials' | 'notify';
export type ParameterName = 'defaults' | `${Folder}/${string}`;

/** Storage for the registry's parameters. Every method throws if it cannot be reached. */
export interface Backend {
  /** Undefined if there is no such parameter. */
  get: (name: ParameterName) => Promise<string | undefined>;
  /** The values of a folder's parameters, by the last part of their names. */
  list: (folder: Folder) => Promise<Map<string, string>>;
  put: (name: ParameterName, value: string) => Promise<void>;
  /** False, and nothing is written, if the parameter is there already. */
  create: (name: ParameterName, value: string) => Promise<boolean>;
  /** False if it was not there. */
  delete: (name: ParameterName) => Promise<boolean>;
}

export const isSecret = (name: ParameterName | Folder): boolean => /^(credentials|notify)(\/|$)/.test(name);
