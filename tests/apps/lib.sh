# shellcheck shell=bash
# The verbs that all recipes share. A recipe sets `port`, defines recipe_install, recipe_start and
# recipe_effects, and hands its arguments to `dispatch`.
set -euo pipefail
export LC_ALL=C.UTF-8 PYTHONDONTWRITEBYTECODE=1

recipe=$(cd "$(dirname "$0")" && pwd -P)
home=$(realpath -m "${APPS_HOME:-${TMPDIR:-/tmp}/loadsmith-apps}/${recipe##*/}")
files=$home/files # what `install` made
live=$home/live   # what `start` made; the next one throws it away

fail() {
  printf '%s: %s\n' "${recipe##*/}" "$*" >&2
  exit 1
}

secret() { od -An -N"$1" -tx1 /dev/urandom | tr -d ' \n'; }

# The accounts of users.csv, as lines of NAME<TAB>PASSWORD.
accounts() {
  /usr/bin/python3 -c '
import csv, sys
for row in csv.DictReader(sys.stdin):
    print(row["username"], row["password"], sep="\t")' <"$recipe/users.csv"
}

apt_get() { DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@"; }

# Arguments are PACKAGE, or PACKAGE=PREFIX to pin the upstream version and leave Debian's revision free.
debian_packages() {
  local wanted missing=()
  for wanted in curl python3 "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}${Version}' "${wanted%=*}" 2>/dev/null) == "ii $(version_prefix "$wanted")"* ]] ||
      missing+=("${wanted/%=*/=$(version_prefix "$wanted")*}")
  done
  ((${#missing[@]})) || return 0
  apt_get update
  apt_get install -y --no-install-recommends "${missing[@]}"
}

version_prefix() { [[ $1 != *=* ]] || echo "${1#*=}"; }

# Makes $files/venv hold the recipe's requirements.txt.
python_packages() {
  debian_packages python3-venv
  cmp -s "$recipe/requirements.txt" "$files/venv/requirements.txt" && return
  /usr/bin/python3 -m venv --clear "$files/venv"
  "$files/venv/bin/pip" install --quiet --disable-pip-version-check -r "$recipe/requirements.txt"
  cp "$recipe/requirements.txt" "$files/venv/"
}

listening() { (exec <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

claim_ports() {
  local number
  for number; do
    if listening "$number"; then fail "port $number is in use"; fi
  done
}

# Each server leads a process group. Its start time tells it from a stranger who is given the same id later.
launch() {
  setsid "$@" </dev/null >>"$live/log" 2>&1 &
  echo "$! $(start_time $!)" >>"$live/servers"
}

start_time() { awk '{ sub(/.*\)/, ""); print $20 }' "/proc/$1/stat" 2>/dev/null || true; }

group_is_alive() { ps -e -o pgid=,stat= | awk -v group="$1" '$1 == group && $2 !~ /Z/ { found = 1 } END { exit !found }'; }

await() {
  local server give_up=$((SECONDS + 120))
  while ! "$@" &>/dev/null; do
    sleep 0.2
    while read -r server _; do
      group_is_alive "$server" || fail "a server stopped while starting"
    done <"$live/servers"
    ((SECONDS < give_up)) || fail "timed out on: $*"
  done
}

await_url() { await curl --fail --silent --noproxy '*' --max-time 60 "$1"; }

# Usage: launch_php PORT DOCUMENT_ROOT [PHP_OPTION...]
launch_php() {
  mkdir -p "$live/php"
  PHP_CLI_SERVER_WORKERS=8 launch php -S "127.0.0.1:$1" -t "$2" -d opcache.enable_cli=1 -d allow_url_fopen=0 \
    -d sys_temp_dir="$live/php" -d session.save_path="$live/php" "${@:3}"
}

# MariaDB, on the socket $live/db.sock alone.
launch_mariadb() {
  local options=(--no-defaults --datadir="$live/db" --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0)
  mariadb-install-db "${options[@]}" --auth-root-authentication-method=normal --skip-test-db
  launch /usr/sbin/mariadbd "${options[@]}" --user="$(id -un)" --socket="$live/db.sock" --skip-networking \
    --character-set-server=utf8mb4
  await sql -e 'SELECT 1'
}

sql() {
  mariadb --no-defaults --socket="$live/db.sock" --user=root --default-character-set=utf8mb4 \
    --batch --raw --skip-column-names "$@"
}

stop_servers() {
  [[ -f $live/servers ]] || return 0
  local server started give_up
  while read -r server started; do
    [[ $(start_time "$server") == "$started" ]] || continue
    kill -TERM -- "-$server" 2>/dev/null || continue
    give_up=$((SECONDS + 20))
    while group_is_alive "$server"; do
      ((SECONDS < give_up)) || kill -KILL -- "-$server" 2>/dev/null || true
      sleep 0.1
    done
  done < <(tac "$live/servers")
  rm "$live/servers"
}

start_afresh() {
  [[ -e $files/complete ]] || fail "not installed; run: $0 install"
  stop_servers
  claim_ports "$port"
  rm -rf "$live"
  mkdir "$live"
  cd "$live"
  trap 'tail -n 25 "$live/log" >&2; stop_servers' EXIT
  recipe_start >>"$live/log"
  trap - EXIT
  echo "http://127.0.0.1:$port"
}

dispatch() {
  case ${1-} in
  install)
    mkdir -p "$files"
    cd "$files"
    rm -f complete
    debian_packages procps
    recipe_install
    touch complete
    ;;
  start)
    port=${2:-$port}
    start_afresh
    ;;
  stop) stop_servers ;;
  effects)
    [[ -f $live/servers ]] || fail "not running"
    recipe_effects
    ;;
  *) fail "usage: $0 install | start [PORT] | effects | stop" ;;
  esac
}
