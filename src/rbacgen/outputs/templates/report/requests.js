// Whether a row of a matrix serves a request. What a client sends was decided when the report was written.

const hasVerb = ({ verbs }, verb) => verbs.includes(verb) || verbs.includes("*");

/** The request for a name in a namespace, without the parts that a real one lacks. */
function sent(resource, verb, { name = "", namespace = "" }) {
  const [, keptName, ifNamed, ifNot] = resource.sent.find(([each]) => each === verb) ?? resource.sent.at(-1);
  const given = { name, namespace, "": "" };
  return { name: given[keptName], namespace: given[name ? ifNamed : ifNot] };
}

/** Whether the row, bound in `scope` or else cluster-wide, allows what is asked. */
function allows(resource, verb, row, scope, asked) {
  const { name, namespace } = sent(resource, verb, asked);
  return (!scope || scope === namespace) && (!row.names.length || row.names.includes(name));
}

/** Whether it does for some name and in some namespace, where none is asked for. */
function allowsInPart(resource, verb, row, scope, asked = {}) {
  const request = sent(resource, verb, asked);
  const namespace = request.namespace || scope;
  if (scope && namespace !== scope) return false;
  const names = request.name ? [request.name] : [...row.names, scope];
  return names.some((name) => allows(resource, verb, row, scope, { name, namespace }));
}
