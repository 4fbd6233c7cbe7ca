import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { DeleteParameterCommand, GetParameterCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { EksAddress } from '../../fleet/entry.ts';
import { AWS_TIMEOUTS } from '../../model/limits.ts';
import { messageOf } from '../../model/parsed.ts';

/** Where `forward-eks` reads its token: a SecureString in the cluster's own account and region. */
export interface ForwarderToken {
  name: string;
  get: () => Promise<string | undefined>;
  /** Undefined deletes it. */
  set: (token: string | undefined) => Promise<void>;
}

export interface EksAccount {
  auditLogging: boolean;
  token: ForwarderToken;
}

const accountOf = (arn: string | undefined) => arn?.split(':')[4];

const undefinedIfMissing = (error: unknown) => {
  if (error instanceof Error && error.name === 'ParameterNotFound') return undefined;
  throw error;
};

export function forwarderToken(
  eks: EksAddress,
  stage: string,
  id: string,
  profile: string | undefined,
): ForwarderToken {
  const ssm = new SSMClient({ region: eks.region, profile, requestHandler: AWS_TIMEOUTS });
  const Name = `/reroll/${stage}/audit-tokens/${id}`;
  return {
    name: `the SSM parameter ${Name} in ${eks.region}`,
    async get() {
      const command = new GetParameterCommand({ Name, WithDecryption: true });
      return (await ssm.send(command).catch(undefinedIfMissing))?.Parameter?.Value;
    },
    async set(Value) {
      if (Value === undefined) await ssm.send(new DeleteParameterCommand({ Name })).catch(undefinedIfMissing);
      else await ssm.send(new PutParameterCommand({ Name, Value, Type: 'SecureString', Overwrite: true }));
    },
  };
}

/** First verifies that the credentials belong to the cluster's account, so that no token is stored in the wrong one. */
export async function openEksAccount(
  eks: EksAddress,
  stage: string,
  id: string,
  profile: string | undefined,
): Promise<EksAccount> {
  const advice = "Name an AWS profile of the cluster's account with --eks-profile";
  const client = new EKSClient({ region: eks.region, profile, requestHandler: AWS_TIMEOUTS });
  const { cluster } = await client.send(new DescribeClusterCommand({ name: eks.name })).catch((cause: unknown) => {
    throw new Error(`cannot describe the EKS cluster ${eks.name} in ${eks.region}: ${messageOf(cause)}. ${advice}`, {
      cause,
    });
  });
  const [found, wanted] = [accountOf(cluster?.arn), accountOf(eks.roleArn)];
  if (wanted !== undefined && found !== wanted) {
    throw new Error(
      `the AWS credentials are of the account ${found}, but the cluster's role is in ${wanted}. ${advice}`,
    );
  }
  return {
    auditLogging: (cluster?.logging?.clusterLogging ?? []).some(
      ({ enabled, types }) => enabled && types?.includes('audit'),
    ),
    token: forwarderToken(eks, stage, id, profile),
  };
}
