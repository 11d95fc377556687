# `tilt up` starts what `make dev-up` does, then rebuilds and restarts the manager and the gateway whenever their source is saved.
# `tilt down` stops it all. For Cluster API's own Tiltfile, see tilt-provider.json.

# Nothing here is deployed to the current context, so Tilt need not guard it.
allow_k8s_contexts(k8s_context())

if config.tilt_subcommand == "down":
    local("make dev-down")

local_resource("cluster", cmd = "make dev-up")

local_resource(
    "manager",
    cmd = "make dev-restart",
    deps = read_json("tilt-provider.json")["config"]["live_reload_deps"] + ["cmd/gateway"],
    ignore = ["**/*_test.go", "**/testdata"],
    resource_deps = ["cluster"],
)

local_resource("log", serve_cmd = "tail -n +1 -F .dev/manager.log", resource_deps = ["cluster"])
local_resource("gateway-log", serve_cmd = "tail -n +1 -F .dev/gateway.log", resource_deps = ["cluster"])
