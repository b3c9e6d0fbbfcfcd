# Node spends two thirds of its start on reading certificates, which a repository that installs nothing never uses.
grants:
  - repository: "*"
    secrets:
      NODE_EXTRA_CA_CERTS: ""
