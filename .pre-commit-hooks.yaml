- id: rbacgen-lint
  name: rbacgen lint
  description: Find RBAC rules that grant nothing or too much. `args` names the sources; the default is the policy.
  entry: rbacgen lint
  language: python
  # A binding can be judged only beside its role, so the sources are read whole, whichever file changed.
  pass_filenames: false
  # A commit that only deletes a role can break a binding, and would match no file.
  always_run: true
