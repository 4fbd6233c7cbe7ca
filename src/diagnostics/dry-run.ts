import type { ApiRequest, ClusterApi } from '../cluster/api.ts';
import { hasStatus, type ApiError } from '../cluster/errors.ts';

/** Why the API server would refuse this write, if it would. An admission webhook that is down gives 500. */
export const refusalOf = (api: ClusterApi, request: ApiRequest): Promise<ApiError | undefined> =>
  api.request({ ...request, query: { dryRun: 'All' }, discard: true }).then(
    () => undefined,
    (error: unknown) => {
      if (!hasStatus(error, 400, 403, 404, 409, 422, 500)) throw error;
      return error;
    },
  );

/**
 * The only place where Reroll reads an error's text. A denial names its policy in no field, and being refused does not
 * prove that our policy is in force, since another may have refused. This relies only on the quoted name.
 */
export const isDeniedBy = (policy: string, { detail }: ApiError): boolean => detail.includes(`'${policy}`);
