"""A complete client of `pleat stdio`. Its arguments are passed on, such as --store."""
import json
import subprocess
import sys

pleat = subprocess.Popen(["pleat", "stdio", *sys.argv[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")


def call(op, **keys):
    print(json.dumps({"op": op, **keys}), file=pleat.stdin, flush=True)
    response = json.loads(pleat.stdout.readline())
    if "error" in response:
        raise RuntimeError("{code}: {message}".format(**response["error"]))
    return response["result"]


for step in range(200):
    call("append", conversation="demo", messages=[{"role": "user", "content": f"Check the pump in room {step}."}])
    view = call("view", conversation="demo", budget=1000)
    # Send view["messages"] to the model. This stands for its reply and its usage.
    reply = {"role": "assistant", "content": "The gasket is cracked." if step == 42 else f"Pump {step} runs well."}
    call("usage", view=view["view"], input=view["tokens"])
    call("append", conversation="demo", messages=[reply])
print(f"{view['history_tokens']} tokens of history in a view of {view['tokens']}")

hit = call("search", conversation="demo", query="cracked gaskets")["hits"][0]
print(f"message {hit['index']}:", call("expand", handle=hit["handle"])["entries"][0]["text"])

pleat.stdin.close()
sys.exit(pleat.wait())
