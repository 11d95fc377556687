# Horizon's download, with the password added.
clouds:
  openstack:
    auth:
      auth_url: https://cloud.example.com:5000/v3
      username: "demo"
      password: hunter2
      project_id: 00123456789012345678901234567890
      project_name: "demo"
      user_domain_name: "Default"
    region_name: "RegionOne"
    interface: "public"
    identity_api_version: 3
