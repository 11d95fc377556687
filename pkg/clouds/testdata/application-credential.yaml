clouds:
  openstack:
    auth:
      auth_url: https://cloud.example.com/identity
      application_credential_id: "21dced0fd20347869b93710d2b98aae0"
      application_credential_secret: "hunter2"
    regions:
      - name: RegionOne
        values:
          interface: internal
    verify: false
    auth_type: "v3applicationcredential"
