// The command lines of clouds and of hosting services.
import type { Program, Rule } from './program.ts'

const DELETES: Rule = ['…(\\S+:)?(delete|destroy|purge|remove|rm|terminate|drop)([-:]\\S+)?', 'resources_deleted']
const READS = '…(list|ls|show|describe|get|status|logs?|info|whoami|version|view|tail)(-\\S+)?'
const EVERYONE =
  /allUsers|allAuthenticatedUsers|public-read|0\.0\.0\.0\/0|--allow-unauthenticated|--publicly-accessible|"Principal": ?"\*"/

export const CLOUDS: Program[] = [
  {
    names: 'aws awslocal',
    valued: '--profile --region --output --query --endpoint-url --exclude --include',
    dryRun: '--dryrun --generate-cli-skeleton',
    reads: '\\S+ (ls|help|wait|scan|query|tail|(list|describe|get|head|filter|lookup)-\\S+)',
    does: 'write',
    rules: [
      [
        'cloudtrail (stop-logging|delete-trail)|s3api delete-public-access-block|guardduty delete-detector',
        'protection_removed',
      ],
      ['s3 (rm|rb)|\\S+ (batch-|force-|admin-)?(delete|terminate|purge|deregister|release)-\\S+', 'resources_deleted'],
      ['kms (schedule-key-deletion|disable-key)|organizations (close-account|leave-organization)', 'resources_deleted'],
      ['s3 sync', 'resources_deleted', { with: '--delete' }],
      ['route53 change-resource-record-sets', 'resources_deleted', { matching: /DELETE/ }],
      ['\\S+ (?!describe|list|get|revoke)\\S+', 'made_public', { matching: EVERYONE }],
      ['s3 (cp|sync|mv)(?= (?!s3:)\\S+ s3:)', 'data_uploaded'],
      ['iam (update|create)-login-profile|iam change-password', 'password_changed'],
      [
        'iam (create|attach|put|add|update)-\\S+|\\S+ (add-permission|put-\\S+-(policy|acl)|authorize-\\S+)',
        'access_granted',
      ],
      ['iam (detach|remove|deactivate)-\\S+|\\S+ revoke-\\S+', 'access_revoked'],
      ['secretsmanager (batch-)?get-secret-value|configure (export-credentials|get(?= \\S*secret))', 'secret_read'],
      ['ssm get-parameter\\S*', 'secret_read', { with: '--with-decryption' }],
      ['secretsmanager (put-secret-value|update-secret)', 'secret_written'],
      ['\\S+ (stop|reboot)-(?!query)\\S+', 'service_stopped'],
      ['', 'service_stopped', { matching: /--desired-(count|capacity)[ =]0\b/ }],
      ['\\S+ modify-\\S+-attribute', 'access_granted', { matching: /permission|--values-to-add/i }],
      ['s3api put-bucket-lifecycle\\S*', 'resources_deleted', { matching: /Expiration/ }],
    ],
  },
  {
    names: 'gcloud gsutil bq',
    valued: '--project --zone --region --format --filter --account --member --role',
    reads: READS,
    does: 'write',
    rules: [
      ['…(add-iam-policy-binding|deploy|create|update|ch|set)', 'made_public', { matching: EVERYONE }],
      ['…(add-iam-policy-binding|set-iam-policy|keys create|ssh-keys add)|(iam|acl) (ch|set)', 'access_granted'],
      ['…remove-iam-policy-binding', 'access_revoked'],
      ['…(set-password|reset-windows-password)', 'password_changed'],
      ['secrets versions access|auth (application-default )?print-\\S+', 'secret_read'],
      ['(storage )?rsync', 'resources_deleted', { with: '-d --delete-unmatched-destination-objects', unless: '-n' }],
      ['(storage )?(cp|mv|rsync)(?= (?!gs:)\\S+ gs:)', 'data_uploaded'],
      ['…instances (stop|reset)|…disable', 'service_stopped'],
      ['rb', 'resources_deleted'],
      DELETES,
    ],
  },
  {
    names: 'az azd azcopy',
    valued: '-g --resource-group -n --name --subscription -o --output --query',
    dryRun: '--what-if --dryrun',
    reads: READS,
    does: 'write',
    rules: [
      [
        'role assignment create|ad (sp create-for-rbac|user create|group member add)|keyvault set-policy',
        'access_granted',
      ],
      ['…(credential reset|keys renew)', 'password_changed'],
      ['keyvault secret (show|download)|…keys list|account get-access-token', 'secret_read'],
      ['keyvault secret set', 'secret_written'],
      ['…(stop|deallocate)', 'service_stopped'],
      ['storage \\S+ upload\\S*', 'data_uploaded'],
      ['down', 'resources_deleted'],
      DELETES,
    ],
  },
  {
    names: 'heroku',
    valued: '-a --app -r --remote --confirm',
    rules: [
      ['pg:reset', 'database_dropped'],
      ['(access|members|keys|authorizations):(add|create|update)|apps:transfer', 'access_granted'],
      ['config(:get)?|auth:token', 'secret_read'],
      ['config:(set|unset)', 'secret_written'],
      ['ps:(stop|kill)|maintenance:on|(ps:)?scale(?= \\S+=0)', 'service_stopped'],
      ['\\S+:(clear|detach)', 'resources_deleted'],
      DELETES,
    ],
  },
  {
    names: `wrangler vercel netlify ntl fly flyctl railway render firebase supabase neon neonctl pscale turso doctl hcloud
      linode-cli vultr-cli scw oci ibmcloud aliyun openstack cf eksctl kops kind k3d minikube argocd flux velero istioctl
      databricks snow atlas confluent stripe s3cmd mc b2 amplify eb convex consul nomad`,
    sql: '--command',
    reads: READS,
    rules: [
      ['db reset|database reset', 'database_dropped'],
      ['(secrets?|env) (put|set|add|bulk|import|unset)|env:(set|unset)', 'secret_written'],
      ['env pull|auth token', 'secret_read'],
      ['uninstall|down|rb|del|hosting:disable', 'resources_deleted'],
      ['(job )?stop|scale count 0', 'service_stopped'],
      DELETES,
    ],
  },
  {
    names: 'rclone',
    dryRun: '-n',
    reads: 'ls\\w*|size|check|about|tree',
    rules: [
      ['delete|deletefile|purge|sync|cleanup', 'files_deleted'],
      ['(copy|move)(to)?(?= [^\\s:]+ \\S+:)', 'data_uploaded'],
      ['link', 'made_public'],
      ['config (show|dump)', 'secret_read'],
    ],
  },
  { names: 'restic borg kopia', rules: [['…(forget|prune|delete)', 'files_deleted']] },
  { names: 'ngrok cloudflared lt localtunnel tailscale', rules: [['http|tcp|tunnel|funnel', 'made_public']] },
]
