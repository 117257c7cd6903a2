# shellcheck shell=bash
#
# The outside of the lab, sourced in place of the harness. It builds programs, and runs a script beside a file system's
# servers, in a guest or in private namespaces. All that the script starts or mounts ends with it.

# The lab needs Open MPI, whose launcher can enter its clients. Under tests/run, any H5KEEL_PREFIX is another MPI's.
export H5KEEL_TEST_MPI=openmpi
given_prefix=
if [[ ${H5KEEL_PREFIX:-} && -z ${H5KEEL_TEST_STAGED:-} ]]; then
    given_prefix=$(realpath -e "$H5KEEL_PREFIX") || exit
    H5KEEL_TEST_STAGED=openmpi
fi
CALLERS_FOLDER=$PWD
# shellcheck source=tests/harness.bash
source "$(dirname "${BASH_SOURCE[0]}")/../harness.bash"
if [[ $given_prefix ]]; then H5KEEL_PREFIX=$given_prefix H5PCC=("$given_prefix/bin/h5pcc"); fi

LAB=$ROOT/tests/filesystems
ALL_FILE_SYSTEMS=(gluster moose ceph-fuse nfs3 nfs4.2 ceph-kernel)
# The seconds that one file system may take in all.
LIMIT=3600
# shellcheck disable=SC2034 # For the script in the lab.
VERBOSE=

# recipe_of NAME|PATH
recipe_of() {
    if [[ -f $LAB/recipes/$1.bash ]]; then
        echo "$LAB/recipes/$1.bash"
    else
        (cd "$CALLERS_FOLDER" && [[ -f $1 ]] && realpath "$1") || fail "'$1' is not a recipe, nor one of: ${ALL_FILE_SYSTEMS[*]}"
    fi
}

# read_arguments [FILE_SYSTEM...] [-- WORD...]: sets RECIPES to the file systems' recipes, and SELECTED to the words.
read_arguments() {
    local name names=()
    while (($#)) && [[ $1 != -- ]]; do
        names+=("$1")
        shift
    done
    ((${#names[@]})) || names=("${ALL_FILE_SYSTEMS[@]}")
    # shellcheck disable=SC2034 # For the caller.
    RECIPES=() SELECTED=("${@:2}")
    for name in "${names[@]}"; do RECIPES+=("$(recipe_of "$name")"); done
}

# compile keel|stock ARGUMENT...
compile() {
    local compiler=("${H5PCC[@]}")
    [[ $1 == keel ]] || compiler=("${STOCK1_CC[@]}")
    "${compiler[@]}" -O2 -fPIC "${@:2}" -lm
}

# build_program keel|stock SOURCE [FLAG...]: a shared object for the `run` step of programs/steps.c.
build_program() {
    compile "$1" -shared -o "$1/$(basename "$2" .c).so" "${@:2}"
}

build_drivers() {
    local library
    cc -O2 -Wall -Werror -shared -fPIC -o nap.so "$LAB/programs/nap.c"
    for library in keel stock; do
        mkdir "$library"
        compile "$library" -Wall -Werror -rdynamic -o "$library/steps" "$LAB/programs/steps.c" -ldl
    done
}

# write_start RECIPE SCRIPT ARGUMENT...: the lab has none of this environment, but for what ./start gives it.
write_start() {
    local name
    {
        echo 'set -euo pipefail'
        declare -p ROOT LAB SKIPPED TIMEOUT H5KEEL_PREFIX GUEST_MIB VERBOSE | sed 's/^declare -x/declare/'
        for name in $(compgen -e H5KEEL_); do
            [[ $name =~ ^H5KEEL_(PREFIX|PROFILE|SHARED|STOCK2|TEST_.*)$ ]] || declare -p "$name"
        done
        declare -f fail skip tally
        echo "PATIENCE=${H5KEEL_TEST_TIMEOUT:-120} RECIPE=${1@Q}"
        printf 'source %q\n' "$LAB/hosts.bash" "$LAB/jobs.bash" "$1"
        printf '%q ' source "${@:2}"
        printf '\n%s\n' 'touch /run/lab/finished'
    } >start
}

# in_guest CACHE: the guest has no network device. It is emulated, so it needs neither KVM nor root.
in_guest() {
    local root=$1/root sharing=security_model=none,multidevs=remap qemu
    local libraries=$root/usr/lib/x86_64-linux-gnu
    # A busy host would fail the kernel's check of its timer, and set off its watchdog.
    local kernel_options='console=ttyS0 loglevel=1 panic=-1 mitigations=off nosoftlockup no_timer_check init_on_alloc=0 tsc=reliable'
    qemu=(
        "$root/usr/bin/qemu-system-x86_64" -L "$root/usr/share/qemu" -L "$root/usr/share/seabios"
        -accel "tcg,tb-size=256" -cpu Nehalem -smp "${GUEST_CPUS:-1}" -m "$GUEST_MIB" -nic none -nodefaults -display none -no-reboot
        -serial stdio -kernel "$1/vmlinuz" -initrd "$1/initrd" -append "$kernel_options"
        -virtfs "local,path=/,mount_tag=host,readonly=on,$sharing"
        -virtfs "local,path=$root,mount_tag=packages,readonly=on,$sharing"
        -virtfs "local,path=$SCRATCH,mount_tag=scratch,$sharing"
    )
    LD_LIBRARY_PATH=$libraries QEMU_MODULE_DIR=$libraries/qemu timeout --foreground "$LIMIT" "${qemu[@]}" </dev/null | sed -u 's/\r$//'
}

PRIVATE=(unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc)

in_namespaces() {
    timeout --foreground -s KILL "$LIMIT" "${PRIVATE[@]}" "$LAB/isolate" "$1" </dev/null
}

need_namespaces() {
    ((EUID == 0)) || skip "only root can mount it"
    [[ -c /dev/fuse ]] || skip "there is no /dev/fuse"
    "${PRIVATE[@]}" sh -c 'ip link add lab type bridge && ip link add type veth && exec 3<>/dev/fuse &&
        mount -t tmpfs run /run && mount -t overlay -o lowerdir=/run:/usr overlay /usr &&
        mount -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 -i probe /run' 2>/dev/null ||
        skip "namespaces, overlays or FUSE mounts cannot be made here"
}

# in_lab RECIPE SCRIPT ARGUMENT...: sources SCRIPT in the lab, after hosts.bash, jobs.bash and RECIPE.
# It fails unless SCRIPT reaches its end.
in_lab() (
    local cache
    PACKAGES=() GUEST_MIB=2048
    # shellcheck source=/dev/null
    source "$1"
    command -v apt-get >/dev/null || skip "the lab takes its servers from Debian"
    ! declare -F need_on_host >/dev/null || need_on_host
    rm -f finished
    write_start "$@"
    if ((GUEST_MIB)); then
        [[ $(uname -m) == x86_64 ]] || skip "the guest runs this machine's programs, and is an x86-64"
        cache=$("$LAB/fetch" --guest "${PACKAGES[@]}") || exit
        in_guest "$cache"
    else
        need_namespaces
        cache=$("$LAB/fetch" "${PACKAGES[@]}") || exit
        in_namespaces "$cache"
    fi
    [[ -e finished ]]
)
