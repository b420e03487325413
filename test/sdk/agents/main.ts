// Carries a paused run on in a process of its own, and prints what happened.
import { text } from 'node:stream/consumers'
import { Egret } from '../../../src/sdk/index.ts'

const { framework, sessionId, ...scene } = JSON.parse(await text(process.stdin))
const { drive } = await import(`./${framework}.ts`)
const ran: string[] = []
const run = async (tool: string, { amount }: { amount: number }) => `${tool} of ${amount} is run ${ran.push(tool)}`
const { told, saved } = await drive({ ...scene, session: new Egret().session({ id: sessionId }), run })
console.log(JSON.stringify({ ran, told, paused: saved !== undefined }))
