# The pods read a Secret named `orchestrate`, which must hold DATABASE_URL beside the App's credentials.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: orchestrate
resources:
  - namespace.yml
  - web.yml
  - worker.yml
images:
  # Where you pushed the image.
  - name: orchestrate
    newName: registry.example.com/orchestrate
    newTag: 0.1.0
