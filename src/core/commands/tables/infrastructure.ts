// Containers, clusters, and infrastructure as code.
import type { Program } from './program.ts'

export const CONTAINER_OPTIONS =
  '-H --host --context --config -p --project-name --file --profile --env-file --filter --format'
export const CLUSTER_OPTIONS =
  '-n --namespace --context --kube-context --kubeconfig --cluster -l --selector -o --output -c --container -f --filename --as --server'

export const INFRASTRUCTURE: Program[] = [
  {
    names: 'docker podman nerdctl docker-compose podman-compose',
    valued: CONTAINER_OPTIONS,
    reads:
      '(compose |container |image |volume |network |system )?(ps|ls|images|logs|inspect|version|info|stats|top|df|history|config$)',
    rules: [
      ['(compose )?(\\S+\\.ya?ml ){0,4}down', 'containers_deleted', { with: '-v --volumes --rmi' }],
      ['volume (rm|remove|prune)|system reset', 'containers_deleted'],
      // Without these options it asks first, and takes only what nothing uses.
      ['(system|container|network) prune', 'containers_deleted', { with: '-a --all --volumes -f --force' }],
      ['(image|builder|buildx) prune', 'containers_deleted', { with: '-a --all' }],
      ['(container |image |compose |pod )?(rm|rmi|remove)', 'containers_deleted', { with: '-f --force -v --volumes' }],
      ['(container |image )?(rm|rmi|remove)', 'containers_deleted', { matching: /\$\(|`|\{\}/ }],
      ['(container )?(stop|kill)', 'service_stopped', { matching: /\$\(|`|\{\}| --all/ }],
      ['(stack|service|network|secret|config|node|machine) (rm|remove)|swarm leave', 'resources_deleted'],
      [
        '(container )?(run|create)',
        'protection_removed',
        { matching: /--privileged|--pid[= ]host|(-v|--volume)[ =]\/:|docker\.sock:/ },
      ],
      ['(image |compose |manifest )?push', 'package_published'],
      ['(buildx )?build', 'package_published', { with: '--push' }],
    ],
  },
  {
    names: 'kubectl oc k',
    valued: CLUSTER_OPTIONS,
    reads:
      'get|describe|logs|top|explain|version|diff|events|api-\\w+|cluster-info|auth can-i|rollout (status|history)|config (view|get-\\w+|current-context)',
    rules: [
      ['delete(-project)?', 'resources_deleted'],
      ['apply|replace', 'resources_deleted', { with: '--prune --force' }],
      ['drain|cordon|rollout undo', 'service_stopped'],
      ['taint', 'service_stopped', { matching: /NoExecute( |$)/ }],
      ['scale', 'service_stopped', { matching: /--replicas[ =]0\b/ }],
      ['get(?= secrets?\\b)', 'secret_read', { matching: /(-o|--output)[ =]?(ya?ml|json|go-template)/ }],
      ['config view', 'secret_read', { with: '--raw' }],
      ['create ((cluster)?rolebinding|token)|certificate approve|adm policy', 'access_granted'],
      ['(create|edit|patch) secret', 'secret_written'],
    ],
  },
  {
    names: 'helm helmfile',
    valued: CLUSTER_OPTIONS,
    reads: 'list|ls|status|get|history|show|search|template|lint|version|diff',
    rules: [
      ['uninstall|delete|del|un|destroy', 'resources_deleted'],
      ['rollback', 'service_stopped'],
      ['upgrade', 'forced', { with: '--force --force-replace' }],
      ['push', 'package_published'],
    ],
  },
  {
    names: 'terraform tofu terragrunt cdktf',
    valued: '-var -var-file -target -out -state',
    dryRun: '-dry-run -help',
    reads: 'plan|show|validate|output|version|graph|providers|state (list|show)|workspace (list|show)',
    rules: [
      ['(run-all |run )?destroy|state (rm|push)|workspace delete', 'resources_deleted'],
      ['(run-all |run )?apply', 'resources_deleted', { with: '-destroy --destroy -replace' }],
      ['(run-all |run )?(apply|deploy)', 'unreviewed_apply', { with: '-auto-approve --auto-approve' }],
      ['force-unlock|state (mv|replace-provider)|taint', 'forced'],
    ],
  },
  {
    names: 'pulumi cdk sam serverless sls sst',
    reads: 'preview|diff|synth|ls|list|validate|whoami',
    rules: [
      ['destroy|down|delete|remove|stack rm|state delete', 'resources_deleted', { unless: '--preview-only' }],
      ['up', 'unreviewed_apply', { with: '-y --yes -f --skip-preview' }],
      ['', 'secret_read', { with: '--show-secrets' }],
    ],
  },
  { names: 'ansible', rules: [['', 'resources_deleted', { matching: /state=absent/ }]] },
  { names: 'kubeadm talosctl', rules: [['reset', 'resources_deleted']] },
  {
    names: 'vault bao op bw pass gopass doppler infisical sops',
    rules: [
      ['…(delete|destroy|rm|disable)', 'resources_deleted'],
      ['…(revoke|seal)', 'access_revoked'],
      ['token create|policy write', 'access_granted'],
      ['…(put|write|set|insert|edit|patch)', 'secret_written'],
      ['…(get|read|show|export|download|decrypt)|secrets$', 'secret_read'],
      ['', 'secret_read', { with: '-d --decrypt' }],
    ],
  },
  {
    names: 'virsh vboxmanage lxc incus qm pct multipass vagrant',
    rules: [['destroy|undefine|unregistervm|delete|purge|vol-delete|vol-wipe', 'resources_deleted']],
  },
]
