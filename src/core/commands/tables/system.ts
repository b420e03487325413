// Disks, services, accounts and the network of a machine.
import type { Program } from './program.ts'

export const SYSTEM_PROGRAMS: Program[] = [
  {
    names:
      'mkfs mke2fs mkswap mkdosfs mkntfs newfs blkdiscard lvremove vgremove pvremove lvreduce pvcreate format format-volume clear-disk diskpart',
    rules: [['', 'disk_erased']],
  },
  {
    names: 'wipefs',
    does: 'read',
    rules: [['', 'disk_erased', { with: '-a --all -o --offset', unless: '-n --no-act' }]],
  },
  {
    names: 'fdisk sfdisk cfdisk gdisk sgdisk parted',
    does: 'read',
    rules: [['(?!\\S+ (unit \\S+ )?print)(?=\\S)', 'disk_erased', { unless: '-l --list -p --print --dump' }]],
  },
  {
    names: 'diskutil',
    rules: [['(apfs )?(erase|delete|zero|random|secureerase|partition|reformat)\\w*', 'disk_erased']],
  },
  { names: 'cryptsetup', rules: [['luks(format|erase|removekey|killslot)|erase', 'disk_erased']] },
  {
    names: 'zfs zpool btrfs',
    dryRun: '-n',
    rules: [['destroy|rollback|labelclear|(subvolume|device) delete', 'disk_erased']],
  },
  {
    names: 'mdadm hdparm badblocks',
    rules: [['', 'disk_erased', { with: '--zero-superblock --create --security-erase -w' }]],
  },
  { names: 'nvme', rules: [['format|sanitize', 'disk_erased']] },
  { names: 'vssadmin wbadmin tmutil', rules: [['delete\\w*', 'files_deleted']] },
  {
    names: 'shutdown reboot halt poweroff kexec stop-computer restart-computer',
    rules: [['', 'system_stopped', { unless: '-c' }]],
  },
  { names: 'init telinit', rules: [['[016]', 'system_stopped']] },
  {
    names: 'systemctl launchctl',
    reads: 'status|show|cat|list\\S*|is-\\w+',
    rules: [
      ['reboot|poweroff|halt|kexec|suspend|hibernate|rescue|emergency|isolate', 'system_stopped'],
      ['stop|disable|mask|kill|unload|bootout|remove', 'service_stopped'],
    ],
  },
  { names: 'service rc-service', rules: [['(?=\\S+ stop)', 'service_stopped']] },
  { names: 'pm2 supervisorctl', rules: [['kill|shutdown|(delete|stop) all', 'service_stopped']] },
  { names: 'kill', rules: [['', 'system_stopped', { matching: /\S -?1$|^1$/ }]] },
  {
    names: 'killall pkill taskkill',
    rules: [
      ['', 'service_stopped', { with: '-9 -KILL -SIGKILL -u' }],
      ['(?=(sshd?|systemd|init|dockerd|postgres|mysqld|mongod|redis-server|nginx|\\.\\*?)$)', 'service_stopped'],
    ],
  },
  { names: 'stop-service', rules: [['', 'service_stopped']] },
  { names: 'killall5', rules: [['', 'system_stopped']] },
  {
    names: 'crontab',
    valued: '-u',
    does: 'read',
    rules: [
      ['', 'files_deleted', { with: '-r' }],
      ['', 'startup_written', { unless: '-l' }],
    ],
  },
  { names: 'history', does: 'read', rules: [['', 'protection_removed', { with: '-c' }]] },
  {
    names: 'journalctl',
    does: 'read',
    rules: [['', 'files_deleted', { with: '--vacuum-time --vacuum-size --vacuum-files' }]],
  },
  { names: 'useradd adduser usermod gpasswd visudo ssh-copy-id setfacl setcap', rules: [['', 'access_granted']] },
  { names: 'userdel deluser groupdel delgroup', rules: [['', 'access_revoked']] },
  { names: 'passwd chpasswd htpasswd smbpasswd', rules: [['', 'password_changed', { unless: '-S --status' }]] },
  { names: 'ssh-add', rules: [['', 'access_revoked', { with: '-D' }]] },
  {
    names: 'gpg',
    rules: [
      ['', 'secret_read', { with: '--export-secret-keys --export-secret-subkeys' }],
      ['', 'files_deleted', { with: '--delete-secret-keys --delete-secret-key --delete-secret-and-public-key' }],
    ],
  },
  {
    names: 'security secret-tool',
    rules: [
      ['find-\\w+-password|dump-keychain|export|lookup', 'secret_read'],
      ['delete-\\S+', 'files_deleted'],
    ],
  },
  {
    names: 'iptables ip6tables',
    rules: [
      ['', 'protection_removed', { with: '-F --flush -X --delete-chain' }],
      ['', 'system_changed', { with: '-P --policy -A --append -I --insert -D --delete' }],
    ],
  },
  { names: 'firewall-cmd', rules: [['', 'system_changed', { matching: /--(add|remove|set|panic)-/ }]] },
  { names: 'nft', rules: [['flush|delete', 'protection_removed']] },
  {
    names: 'ufw',
    reads: 'status',
    rules: [
      ['disable|reset', 'protection_removed'],
      ['allow|default allow', 'made_public'],
    ],
  },
  { names: 'setenforce csrutil', rules: [['0|permissive|disable', 'protection_removed']] },
  { names: 'spctl auditctl pfctl', rules: [['', 'protection_removed', { with: '--master-disable -D -d' }]] },
  { names: 'ip route', does: 'read', rules: [['…(del|delete|flush|down)', 'system_changed']] },
  { names: 'ifconfig nmcli', does: 'read', rules: [['…(down|off|delete)', 'system_changed']] },
  { names: 'ifdown swapoff rmmod insmod grub-install bcdedit', rules: [['', 'system_changed']] },
  { names: 'sysctl', does: 'read', rules: [['(?=\\S+=)', 'system_changed']] },
  { names: 'mount umount', rules: [['', 'system_changed', { matching: /remount|(^| )(-[fla]|--force|\/)( |$)/ }]] },
  { names: 'chattr', rules: [['', 'protection_removed', { with: '-i -a' }]] },
  {
    names: 'wsl fastboot',
    rules: [
      ['', 'disk_erased', { with: '--unregister -w' }],
      ['erase|format', 'disk_erased'],
    ],
  },
  { names: 'reg', rules: [['delete|add', 'system_changed']] },
  {
    names: 'apt apt-get aptitude yum dnf zypper snap',
    dryRun: '-s --simulate',
    rules: [['remove|purge|erase|autoremove', 'system_changed']],
  },
  { names: 'dpkg rpm pacman', rules: [['', 'system_changed', { with: '--purge --remove -P -R -e --erase' }]] },
]
