# shellcheck shell=bash
# A front is an Apache with mod_auth_openidc and a Keystone of its own, on the
# lab's database and keys. The module takes one set of keys for each server, so
# each identity provider gets a front.

# In seconds, so that a spec can see several tokens expire.
FRONT_TOKEN_LIFETIME=25

check_front_id() { [[ ${1:-} =~ ^[A-Za-z0-9_-]{1,64}$ ]] || die "an ID has 1 to 64 letters, digits, _ and -"; }

start_front() { # ID AUDIENCE ISSUER... <JWKS
	(($# >= 3)) || die "usage: lab start-front ID AUDIENCE ISSUER... <JWKS"
	check_front_id "$1"
	local id=$1 name=front-$1 audience=$2 issuers=("${@:3}") claim home port as_user=()
	for claim in "${@:2}"; do
		[[ $claim =~ ^[A-Za-z0-9_.:/-]+$ ]] || die "\"$claim\" cannot stand in Apache's configuration"
	done
	pid_of keystone >/dev/null || die "the lab in $LAB_DIR is not up"
	! pid_of "$name" >/dev/null || die "$id already has a front"
	stop_front "$id"
	set_environment

	# Apache will not serve as root, and nobody else can enter LAB_DIR.
	home=$(mktemp -d /tmp/portcullis-front.XXXXXXXX)
	ln -s "$home" "$RUN/$name.home"
	# shellcheck disable=SC2064 # The ID is checked, and out of scope by then.
	trap "stop_front $id" EXIT
	cd "$home"
	cat >jwks.json
	cp -r "$DATA"/{keystone,tls.pem,tls.key} "$LAB_DIR/ca.pem" .
	sed "s|$DATA/|$home/|" "$ETC/keystone.conf" >keystone.conf
	port=$("$PYTHON" -m lab_ports 1)
	"$PYTHON" -m lab_render "$HERE/config/front" . home="$home" port="$port" id="$id" \
		audience="$audience" issuers="${issuers[*]/#/iss:}" passphrase="$(openssl rand -hex 16)"
	if ((EUID == 0)); then
		chown -R nobody: .
		as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
	fi

	# Without a cache, which would miss the other Keystones' writes.
	start "$name" "${as_user[@]}" env --ignore-environment HOME="$home" PYTHONWARNINGS=ignore \
		OS_KEYSTONE_CONFIG_DIR="$home" OS_TOKEN__EXPIRATION="$FRONT_TOKEN_LIFETIME" OS_CACHE__ENABLED=false \
		/usr/sbin/apache2 -f "$home/apache.conf" -D FOREGROUND
	await "$name" curl --fail --silent --max-time 60 --cacert ca.pem "https://127.0.0.1:$port/v3" >&2
	trap - EXIT
	echo "https://127.0.0.1:$port/v3"
}

stop_front() { # ID
	check_front_id "${1:-}"
	local link=$RUN/front-$1.home
	stop "front-$1"
	if [[ -L $link ]]; then rm -rf "$(readlink "$link")" "$link"; fi
}

stop_fronts() {
	local link
	for link in "$RUN"/front-*.home; do
		if [[ -L $link ]]; then
			link=${link#"$RUN/front-"}
			stop_front "${link%.home}"
		fi
	done
}
