# shellcheck shell=bash
# Starts, awaits and stops the lab's processes.

# A pid file also holds the process's start time, so a reused pid is not taken
# for one of ours.
started_at() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" {print $20}'; }

pid_of() {
	local pid since
	[[ -f $RUN/$1.pid ]] && read -r pid since <"$RUN/$1.pid" &&
		[[ -n $since && $(started_at "$pid") == "$since" ]] && echo "$pid"
}

start() { # NAME COMMAND...
	local name=$1
	shift
	pid_of "$name" >/dev/null && return
	if [[ -v PORT[$name] ]] && listens "$name"; then
		die "port ${PORT[$name]} ($name) is taken; free it, or start afresh with another LAB_PORT_BASE"
	fi
	: >"$LOG/$name.log"
	setsid "$@" </dev/null >>"$LOG/$name.log" 2>&1 &
	echo "$! $(started_at $!)" >"$RUN/$name.pid"
}

stop() { # NAME...
	local name pid deadline=$((SECONDS + 20)) groups=()
	for name; do
		if pid=$(pid_of "$name"); then
			kill -TERM "$pid"
			groups+=("$pid")
		fi
	done
	for name; do
		while pid_of "$name" >/dev/null && ((SECONDS < deadline)); do sleep 0.2; done
		rm -f "$RUN/$name.pid"
	done
	for pid in "${groups[@]}"; do kill -KILL -- "-$pid" 2>/dev/null || true; done
}

await() { # NAME CHECK...
	local name=$1 deadline=$((SECONDS + 300))
	shift
	until "$@" >/dev/null 2>&1; do
		if ! pid_of "$name" >/dev/null || ((SECONDS > deadline)); then
			tail -n 20 "$LOG/$name.log" >&2
			die "$name did not start; see $LOG/$name.log"
		fi
		sleep 0.5
	done
	say "$name is up"
}

once() { # STEP: run the function STEP unless it has succeeded before
	[[ -e $DATA/$1.done ]] && return
	# In the background, as "set -e" has no effect on the left of "||".
	"$1" >"$LOG/$1.log" 2>&1 &
	wait $! || { tail -n 20 "$LOG/$1.log" >&2; die "$1 failed; see $LOG/$1.log"; }
	touch "$DATA/$1.done"
}

once_each() { # STEP...: "once", side by side
	local step job jobs=() code=0
	for step; do
		once "$step" &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do wait "$job" || code=1; done
	return $code
}
