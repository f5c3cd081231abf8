// Chains of steps by which one subject comes to act as another.

const chainOf = lookUp(() => db.chains.map((chain) => [chain.subject, chain]));

/** Who it starts from, then each step, with what the step gives. */
function chainDrawing({ subject, steps }) {
  const stop = (key) => h("div.stop", null, linkToKey(key));
  const step = ([text, binding, gain]) =>
    h("li", null, h("div.step", null, words(text), binding && facts({}, linkToKey(binding))), stop(gain));
  return h("div.chain", null, stop(subject), h("ol", null, steps.map(step)));
}

function chainSection(subject) {
  const [chain] = [subject, ...pick(db.subjects, subject.groups)].flatMap((each) => chainOf(each.key));
  return chain && section("Can become cluster admin", card(chainDrawing(chain)));
}

function chainsSummary() {
  const chains = db.chains.filter((chain) => !objects.get(chain.subject)?.builtin);
  const draw = (chain) =>
    folded([words(chain.subject), muted(` · ${counted(chain.steps.length - 1, "step")}`)], () =>
      chainDrawing(chain),
    );
  return chains.length > 0 && section("Who can become cluster admin through a chain", paged(chains, draw, 10));
}
