clouds:
  admin:
    region_name: RegionOne
    identity_api_version: 3
    auth:
      auth_url: http://127.0.0.1:${keystone_port}/v3
      username: admin
      password: ${password}
      project_name: admin
      user_domain_name: Default
      project_domain_name: Default
  demo:
    region_name: RegionOne
    identity_api_version: 3
    auth:
      auth_url: http://127.0.0.1:${keystone_port}/v3
      username: demo
      password: ${password}
      project_name: demo
      user_domain_name: Default
      project_domain_name: Default
